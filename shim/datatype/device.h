// Recognises GPU memory through the CUDA, HIP, HSA or Level Zero library that is loaded.
#pragma once

namespace venturi {

bool device_driver_loaded();

/// Also true where that cannot be ruled out.
bool is_device_memory(const void* address);

}  // namespace venturi
