// Finds symbols that the global scope hides, in libraries that were loaded with RTLD_LOCAL.
// The loader uses this too, so it needs nothing from the C++ run-time library.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <cstring>

#include "shim/loader/malloced.h"

namespace venturi {

/// A copy of the name of the object at `position` in load order. Null past the last one.
inline Malloced<char> name_of_loaded_object(std::size_t position) {
  struct Search {
    std::size_t to_skip;
    Malloced<char> name;
  } wanted{position};
  const auto visit = [](dl_phdr_info* object, std::size_t, void* state) {
    auto& search = *static_cast<Search*>(state);
    if (search.to_skip-- > 0) return 0;
    search.name.reset(strdup(object->dlpi_name));
    return 1;
  };
  dl_iterate_phdr(visit, &wanted);
  return std::move(wanted.name);
}

inline Dl_info object_of(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

/// The definition of `symbol` in the loaded object `name` itself, not in one that it depends on.
inline void* own_definition(const char* name, const char* symbol) {
  void* object = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (object == nullptr) return nullptr;
  void* definition = dlsym(object, symbol);
  void* wanted = nullptr;
  void* owner = nullptr;
  Dl_info unused;
  dlinfo(object, RTLD_DI_LINKMAP, static_cast<void*>(&wanted));
  dladdr1(definition, &unused, &owner, RTLD_DL_LINKMAP);
  dlclose(object);
  return owner == wanted ? definition : nullptr;
}

/// The first definition of `symbol` in load order that `accept` takes, or null. With `after`, only
/// the objects that follow the one of that name are opened.
template <class Accept>
void* find_definition(const char* symbol, Accept accept, const char* after = nullptr) {
  // One name at a time, because dlopen inside dl_iterate_phdr inverts the dynamic linker's locks.
  for (std::size_t position = 0; const auto name = name_of_loaded_object(position); ++position) {
    if (after != nullptr) {
      if (std::strcmp(name.get(), after) == 0) after = nullptr;
    } else if (void* definition = own_definition(name.get(), symbol)) {
      if (accept(definition)) return definition;
    }
  }
  return nullptr;
}

}  // namespace venturi
