// A place in a program's code, as `called_from` names it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace venturi {

/// A place may be any of this many callers, counted from the one that called MPI.
inline constexpr std::size_t deepest_caller = 16;

/// One caller of a call. Its texts are `printable`.
struct Caller {
  /// The file name of its executable or shared library, without the directory.
  std::string_view module;
  /// In lower-case hexadecimal digits.
  std::string_view build_id;
  /// Of the return address, as the module's own file counts addresses.
  std::uint64_t offset = 0;
  /// Demangled; empty if it is unknown.
  std::string_view symbol;
};

/// "module", "module:symbol" or "module@buildid+0xoffset". Its texts are `printable`.
struct Place {
  /// In these two, `*` stands for any text.
  std::string module;
  std::string symbol;
  /// These two come together, and without a symbol.
  std::string build_id;
  std::optional<std::uint64_t> offset;

  [[nodiscard]] bool names_module(std::string_view file_name) const;
  /// The symbol is compared with the caller's `function_name`, and with its whole demangled name if
  /// it has a parenthesis.
  [[nodiscard]] bool matches(const Caller& caller) const;

  friend bool operator==(const Place&, const Place&) = default;
};

/// Throws ConfigError with the cause.
Place parse_place(std::string_view text);

/// The text that reads back as this place.
std::string to_text(const Place& place);

/// Printable. A name that is not mangled, as in C and Fortran, stays as it is.
std::string demangled(const std::string& symbol);

/// A demangled name without its return type, its parameters and the suffix of a compiler's copy:
/// "ns::f<int>" for "void ns::f<int>(double*) [clone .cold]", and "g" for "g.part.0".
std::string_view function_name(std::string_view symbol);

}  // namespace venturi
