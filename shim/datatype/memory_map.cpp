#include "shim/datatype/memory_map.h"

#include <algorithm>
#include <fstream>
#include <istream>
#include <iterator>
#include <locale>
#include <string_view>

namespace venturi {
namespace {

bool read_mapping(std::istream& in, Mapping& mapping) {
  char dash = 0;
  std::string rights;
  std::string unused;
  in >> std::hex >> mapping.start >> dash >> mapping.end >> rights >> unused >> unused >>
      std::dec >> mapping.inode;
  std::string& path = mapping.path;
  if (!std::getline(in, path)) return false;
  mapping.readable = rights.starts_with('r');
  mapping.writable = rights.find('w') != std::string::npos;
  mapping.shared = rights.ends_with('s');
  path.erase(0, std::min(path.find('/'), path.size()));
  constexpr std::string_view deleted = " (deleted)";
  if (path.ends_with(deleted)) path.resize(path.size() - deleted.size());
  return true;
}

}  // namespace

bool any_mapping(const std::function<bool(const Mapping&)>& holds) {
  // The kernel makes the lines as they are read, so a small buffer saves time.
  std::string buffer(1024, '\0');
  std::ifstream maps;
  maps.imbue(std::locale::classic());
  maps.rdbuf()->pubsetbuf(buffer.data(), std::ssize(buffer));
  maps.open("/proc/self/maps");
  for (Mapping mapping; read_mapping(maps, mapping);) {
    if (holds(mapping)) return true;
  }
  return false;
}

}  // namespace venturi
