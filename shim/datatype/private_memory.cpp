#include "shim/datatype/private_memory.h"

#include <link.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <span>
#include <string>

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

/// A line of /proc/self/maps. Shared memory has an inode too.
struct Area {
  AddressRange range;
  std::string permissions;
  std::uint64_t inode = 0;
};

std::istream& operator>>(std::istream& in, Area& area) {
  char dash = 0;
  std::string offset;
  std::string device;
  in >> std::hex >> area.range.first >> dash >> area.range.end >> area.permissions >> offset >>
      device >> std::dec >> area.inode;
  return in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
}

}  // namespace

// Nothing is cached, since a program may map something else at the same address.
bool is_private_memory(std::uintptr_t first, std::uintptr_t end) {
  // The kernel makes the lines as they are read, in rising order, so a small buffer saves time.
  std::string buffer(1024, '\0');
  std::ifstream maps;
  maps.imbue(std::locale::classic());
  maps.rdbuf()->pubsetbuf(buffer.data(), std::ssize(buffer));
  maps.open("/proc/self/maps");
  for (Area area; maps >> area;) {
    const AddressRange part{std::max(first, area.range.first), std::min(end, area.range.end)};
    if (part.first < part.end && !area.permissions.starts_with("--")) {
      const bool writable = area.permissions.find('w') != std::string::npos;
      if (!writable || (area.inode != 0 && !is_in_bss(part))) return false;
    }
    if (area.range.end >= end) return true;
  }
  return false;
}

}  // namespace venturi
