#include "config/place.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "config/error.h"
#include "config/text.h"

namespace venturi {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::size_t longest_place = 4096;

bool fits_pattern(std::string_view pattern, std::string_view text) {
  const std::size_t first_star = pattern.find('*');
  if (first_star == nowhere) return pattern == text;
  const std::size_t last_star = pattern.rfind('*');
  if (!text.starts_with(pattern.substr(0, first_star))) return false;
  text.remove_prefix(first_star);
  for (std::size_t star = first_star; star != last_star;) {
    const std::size_t next = pattern.find('*', star + 1);
    const std::string_view piece = pattern.substr(star + 1, next - star - 1);
    const std::size_t found = text.find(piece);
    if (found == nowhere) return false;
    text.remove_prefix(found + piece.size());
    star = next;
  }
  return text.ends_with(pattern.substr(last_star + 1));
}

[[noreturn]] void refuse_place(std::string_view text, std::string_view cause) {
  throw ConfigError(fmt::format("{} {}", in_quotes(text), cause));
}

/// From "buildid+0xoffset".
bool read_address(std::string_view text, Place& place) {
  constexpr std::string_view separator = "+0x";
  const std::string address = canonical(text);
  const std::size_t digits = address.find_first_not_of("0123456789abcdef");
  if (digits == 0 || digits == nowhere || address.find(separator) != digits) return false;
  place.build_id = address.substr(0, digits);
  const char* const last = address.data() + address.size();
  const auto [end, error] =
      std::from_chars(address.data() + digits + separator.size(), last, place.offset.emplace(), 16);
  return error == std::errc() && end == last;
}

/// The position of the parenthesis that opens the last pair; none if there is no pair.
std::size_t start_of_parameters(std::string_view symbol) {
  const std::size_t end = symbol.rfind(')');
  if (end == nowhere || symbol.find("::", end) != nowhere) return nowhere;
  int depth = 0;
  for (std::size_t at = end + 1; at-- > 0;) {
    if (symbol[at] == ')') ++depth;
    if (symbol[at] == '(' && --depth == 0) return at;
  }
  return nowhere;
}

/// Only the name of a template starts with a type, and a space outside all brackets ends that.
std::string_view without_return_type(std::string_view name) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (depth == 0 && name.substr(at).starts_with("operator")) break;
    if (name[at] == '<' || name[at] == '(' || name[at] == '{') ++depth;
    if (name[at] == '>' || name[at] == ')' || name[at] == '}') --depth;
    if (name[at] == ' ' && depth == 0 && !name.substr(at).starts_with(" const::")) start = at + 1;
  }
  return name.substr(start);
}

}  // namespace

bool Place::names_module(std::string_view file_name) const {
  return fits_pattern(module, file_name);
}

bool Place::matches(const Caller& caller) const {
  if (!names_module(caller.module)) return false;
  if (offset) return *offset == caller.offset && build_id == caller.build_id;
  if (symbol.empty()) return true;
  if (caller.symbol.empty()) return false;
  return fits_pattern(symbol, function_name(caller.symbol)) ||
         (symbol.find('(') != nowhere && fits_pattern(symbol, caller.symbol));
}

Place parse_place(std::string_view text) {
  text = trim(text);
  if (text.size() > longest_place) {
    refuse_place(text, fmt::format("is longer than {} characters", longest_place));
  }
  const std::size_t end = text.find_first_of(":@");
  Place place{.module = printable(unescaped(trim(text.substr(0, end))))};
  if (place.module.empty() || (end != nowhere && text.substr(end).starts_with("::"))) {
    refuse_place(text,
                 "names no module: start with the executable or library, as in "
                 "\"libfoo.so:solve\", or with \"*:\" for any");
  }
  if (place.module.find('/') != nowhere) {
    refuse_place(text, "is a path: give the module's file name, without its directory");
  }
  if (end == nowhere) return place;
  const std::string_view rest = trim(text.substr(end + 1));
  if (text[end] == ':') {
    if (rest.empty()) refuse_place(text, "names no function after its colon");
    place.symbol = printable(rest);
  } else if (!read_address(rest, place)) {
    refuse_place(text, "is no address: write module@buildid+0xoffset, in hexadecimal digits");
  }
  return place;
}

std::string to_text(const Place& place) {
  std::string module = escaped(place.module, trim(place.module) == place.module ? ":@" : ":@ ");
  if (place.offset) return fmt::format("{}@{}+{:#x}", module, place.build_id, *place.offset);
  return place.symbol.empty() ? module : module + ':' + place.symbol;
}

std::string demangled(const std::string& symbol) {
  // A C function named "f" would otherwise come out as "float".
  if (!symbol.starts_with("_Z")) return printable(symbol);
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return printable(name ? name.get() : symbol);
}

std::string_view function_name(std::string_view symbol) {
  const std::size_t parameters = start_of_parameters(symbol);
  if (parameters != nowhere) return without_return_type(symbol.substr(0, parameters));
  return symbol.substr(0, symbol.find('.', 1));
}

}  // namespace venturi
