// Tells the process's ordinary memory from memory that is read-only, shared or a file's.
#pragma once

#include <cstdint>

namespace venturi {

/// Whether the bytes from `first` up to `end` can be written, with no effect on a file or another
/// process. What host code cannot reach at all, such as a guard page or a device's memory, does not
/// count. False if the kernel does not tell.
bool is_private_memory(std::uintptr_t first, std::uintptr_t end);

}  // namespace venturi
