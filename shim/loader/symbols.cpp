#include "shim/loader/symbols.h"

#include <unistd.h>

#include <cstdio>

#include "shim/loader/loaded_objects.h"
#include "shim/loader/object_kinds.h"

namespace venturi::loader {
namespace {

bool is_outside_venturi(const void* definition) {
  return own_definition(object_of(definition).dli_fname, hallmark) == nullptr;
}

/// Looks outside the global scope too, but not before this library. A profiler there may be the
/// caller, and at exit, opening a library that has been finalised would initialise it again.
void* find_from(void* scope, const char* symbol) {
  void* definition = dlsym(scope, symbol);
  if (definition == nullptr || !is_outside_venturi(definition)) {
    definition = find_definition(symbol, is_outside_venturi, this_library().dli_fname);
  }
  dlerror();
  return definition;
}

}  // namespace

Dl_info this_library() { return object_of(hallmark); }

bool is_later_copy() {
  const void* first = dlsym(RTLD_DEFAULT, hallmark);
  dlerror();
  return first != nullptr && object_of(first).dli_fbase != this_library().dli_fbase;
}

void* find_next(const char* symbol) { return find_from(RTLD_NEXT, symbol); }

void* find_anywhere(const char* symbol) { return find_from(RTLD_DEFAULT, symbol); }

bool is_in_stub(const void* definition) {
  return any_loaded_object([definition](const DynamicSection& object) {
    return object.contains(definition) && !knows_pmpi(object);
  });
}

void* require(void* definition, const char* symbol) {
  if (definition != nullptr) return definition;
  std::fprintf(stderr, "venturi: %s was called, but no loaded library defines it\n", symbol);
  _exit(127);
}

}  // namespace venturi::loader
