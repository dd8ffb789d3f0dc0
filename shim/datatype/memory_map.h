// The process's mappings, as /proc/self/maps lists them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace venturi {

struct Mapping {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  bool readable = false;
  bool writable = false;
  bool shared = false;
  /// Zero unless a file is mapped. Shared memory has one too.
  std::uint64_t inode = 0;
  /// Of that file, also if it has been deleted since.
  std::string path;
};

/// Visits them in rising order until `holds` is true of one. Without /proc there are none.
bool any_mapping(const std::function<bool(const Mapping&)>& holds);

}  // namespace venturi
