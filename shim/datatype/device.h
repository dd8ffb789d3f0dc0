// Recognises GPU memory through the CUDA or HIP driver that the program has loaded, if any.
#pragma once

namespace venturi {

bool device_driver_loaded();

bool is_device_memory(const void* address);

}  // namespace venturi
