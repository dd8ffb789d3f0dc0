#include "shim/loader/visibility.h"

#include <dlfcn.h>

#include <array>
#include <cstdio>

#include "shim/loader/object_kinds.h"

// The linker defines these at the ends of the section.
extern venturi::loader::Export first_export[] __asm__("__start_venturi_exports");
extern venturi::loader::Export end_of_exports[] __asm__("__stop_venturi_exports");

namespace venturi::loader {
namespace {

using Address = DynamicSection::Address;
using Symbol = DynamicSection::Symbol;

std::span<Export> exports() { return {&first_export[0], &end_of_exports[0]}; }

bool is_defined(std::string_view name) {
  return any_loaded_object([name](const DynamicSection& object) {
    return object.definition(name) != nullptr && !is_venturi(object);
  });
}

/// We make a `_c` form from the plain one, and each name of a persistent collective from the other.
bool is_provided(std::string_view name) {
  if (is_defined(name)) return true;
  if (name.ends_with("_c")) return is_provided({name.data(), name.size() - 2});
  if (name.find("MPI") != 0 || !name.ends_with("_init")) return false;
  const char* const prefix = name.find("MPIX_") == 0 ? "MPI" : "MPIX";
  name.remove_prefix(name.find('_'));
  std::array<char, 64> other{};
  std::snprintf(other.data(), other.size(), "%s%.*s", prefix, int(name.size()), name.data());
  return is_defined(other.data());
}

bool is_imported(std::string_view name, int binding) {
  return any_loaded_object([&](const DynamicSection& object) {
    bool found = false;
    object.for_each_slot([&](const Symbol& symbol, Address&) {
      found = found || (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == binding &&
                        object.name_of(symbol) == name);
    });
    return found;
  });
}

bool make_undefined_exports_indirect(const DynamicSection& self) {
  return self.unprotected(std::as_bytes(self.symbols()), [&] {
    for (const Export& entry : exports()) {
      if (entry.was_defined_at_start || entry.name == hallmark) continue;
      Symbol& symbol = *self.definition(entry.name, entry.hash);
      symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
      symbol.st_value = reinterpret_cast<Address>(entry.resolver) - self.base();
    }
  });
}

/// The dynamic linker has bound these already. One that cannot be changed stays as it is.
void clear_weak_references(const DynamicSection& object, const DynamicSection& self) {
  object.for_each_slot([&](const Symbol& symbol, Address& slot) {
    if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) != STB_WEAK) return;
    if (self.contains(reinterpret_cast<void*>(slot)) && !is_provided(object.name_of(symbol))) {
      static_cast<void>(object.store(slot, 0));
    }
  });
}

/// The library is linked with `-z initfirst`, so this runs before other libraries' constructors.
[[gnu::constructor]] void hide_unprovided_exports() {
  for_each_loaded_object([](const DynamicSection& object) {
    if (is_venturi(object)) return;
    for (Export& entry : exports()) {
      entry.was_defined_at_start =
          entry.was_defined_at_start || object.definition(entry.name, entry.hash) != nullptr;
    }
  });
  for_each_loaded_object([](const DynamicSection& self) {
    if (!self.contains(exports().data()) || !make_undefined_exports_indirect(self)) return;
    for_each_loaded_object(
        [&](const DynamicSection& object) { clear_weak_references(object, self); });
  });
}

}  // namespace

void* resolve_export(const char* name, void* function) {
  // A caller that relies on the function gets a message from it, where null would be a crash.
  if (is_provided(name) || is_imported(name, STB_GLOBAL)) return function;
  // Without a weak reference it is dlsym that asks. Its callers expect an error beside null, which
  // this failing look-up leaves.
  if (!is_imported(name, STB_WEAK)) static_cast<void>(dlsym(RTLD_NEXT, name));
  return nullptr;
}

}  // namespace venturi::loader
