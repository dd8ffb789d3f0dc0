// Programs test for MPI, or for one of its features, through a weak reference or with dlsym. So an
// export of ours is visible only while a loaded library provides that function.
//
// The answer changes when a program loads its MPI late, as Python does. So when this library
// starts, each export that nothing else defines becomes an indirect function (STT_GNU_IFUNC), whose
// resolver the dynamic linker asks on every look-up. They cannot be built as such: the libraries
// that a program starts with are relocated before this one, whose resolvers cannot run yet.
#pragma once

#include <cstdint>
#include <string_view>

#include "shim/loader/dynamic_section.h"

namespace venturi::loader {

/// Each export puts one into the section `venturi_exports`.
struct Export {
  std::string_view name;
  void* (*resolver)();
  std::uint32_t hash = gnu_hash(name);
  bool was_defined_at_start = false;
};

/// Gives `function` if the export `name` is to be visible now, else null.
void* resolve_export(const char* name, void* function);

}  // namespace venturi::loader
