#include "shim/datatype/private_memory.h"

#include <link.h>

#include <algorithm>
#include <span>

#include "shim/datatype/memory_map.h"

namespace venturi {
namespace {

struct AddressRange {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
};

/// Static variables without an initial value begin in the last page that is mapped from their
/// program's file, but are not in that file.
bool is_in_bss(AddressRange range) {
  const auto holds = [](dl_phdr_info* object, std::size_t, void* data) -> int {
    const AddressRange wanted = *static_cast<AddressRange*>(data);
    return std::ranges::any_of(
        std::span(object->dlpi_phdr, object->dlpi_phnum), [&](const auto& segment) {
          const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
          return segment.p_type == PT_LOAD && wanted.first >= start + segment.p_filesz &&
                 wanted.end <= start + segment.p_memsz;
        });
  };
  return dl_iterate_phdr(holds, &range) != 0;
}

}  // namespace

// Nothing is cached, since a program may map something else at the same address.
bool is_private_memory(std::uintptr_t first, std::uintptr_t end) {
  bool is_private = true;
  const bool decided = any_mapping([&](const Mapping& mapping) {
    const AddressRange part{std::max(first, mapping.start), std::min(end, mapping.end)};
    if (part.first < part.end && (mapping.readable || mapping.writable)) {
      is_private = mapping.writable && (mapping.inode == 0 || is_in_bss(part));
    }
    return !is_private || mapping.end >= end;
  });
  return decided && is_private;
}

}  // namespace venturi
