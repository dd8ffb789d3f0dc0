// AddressSanitizer's shared run time stops a program unless it is the first library, lest another
// replace malloc. Ours does not, so it turns that check off through the sanitizer's default
// options.
#include <algorithm>
#include <array>

#include "shim/loader/object_kinds.h"

namespace venturi::loader {
namespace {

constexpr std::string_view hook_name = "__asan_default_options";

/// With room for the program's own.
constinit std::array<char, 4096> options{"verify_asan_link_order=0:"};

/// The sanitizer calls this before its shadow memory exists.
[[gnu::no_sanitize_address]] const char* default_options() {
  return reinterpret_cast<const char*>(&options);
}

/// Only one definition of the hook counts, so ours takes over the one that would have. This runs
/// before the sanitizer starts, because the library is linked with `-z initfirst`.
[[gnu::constructor(101)]] void add_options_of_program() {
  const char* (*own_hook)() = nullptr;
  any_loaded_object([&](const DynamicSection& object) {
    const DynamicSection::Symbol* const hook = object.definition(hook_name);
    if (hook == nullptr || is_venturi(object)) return false;
    own_hook = reinterpret_cast<decltype(own_hook)>(object.base() + hook->st_value);
    return true;
  });
  if (own_hook == nullptr) return;
  const char* const text = own_hook();
  const std::string_view own = text == nullptr ? "" : text;
  const auto end = std::ranges::find(options, '\0');
  if (own.size() >= std::size_t(options.end() - end)) return;
  std::ranges::copy(own, end);
  for_each_loaded_object([](const DynamicSection& object) {
    if (object.definition("__asan_init") == nullptr) return;
    object.for_each_slot([&](const DynamicSection::Symbol& symbol, DynamicSection::Address& slot) {
      if (object.name_of(symbol) != hook_name) return;
      static_cast<void>(
          object.store(slot, reinterpret_cast<DynamicSection::Address>(default_options)));
    });
  });
}

}  // namespace
}  // namespace venturi::loader

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default"), gnu::no_sanitize_address]] const char*
__asan_default_options() {
  return venturi::loader::default_options();
}
