// Finds symbols that the global scope hides, in libraries that were loaded with RTLD_LOCAL.
// The loader uses this too, so it needs nothing from the C++ run-time library.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstddef>
#include <cstdio>

namespace venturi {

using Path = std::array<char, PATH_MAX>;

/// Copies the name of the object at `position` in load order. False past the last one.
inline bool name_loaded_object(std::size_t position, Path& name) {
  struct Search {
    std::size_t to_skip;
    Path* name;
  } wanted{position, &name};
  const auto visit = [](dl_phdr_info* object, std::size_t, void* state) {
    auto& search = *static_cast<Search*>(state);
    if (search.to_skip-- > 0) return 0;
    std::snprintf(search.name->data(), search.name->size(), "%s", object->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &wanted) != 0;
}

/// The first definition of `symbol`, as any loaded object sees it, that `accept` takes; or null.
template <class Accept>
void* find_definition(const char* symbol, Accept accept) {
  // One name at a time, because dlopen inside dl_iterate_phdr inverts the loader's lock order.
  Path name;
  for (std::size_t position = 0; name_loaded_object(position, name); ++position) {
    void* object = dlopen(name.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (object == nullptr) continue;
    void* definition = dlsym(object, symbol);
    dlclose(object);
    if (definition != nullptr && accept(definition)) return definition;
  }
  return nullptr;
}

}  // namespace venturi
