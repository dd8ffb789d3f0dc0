#include "config/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "config/text.h"

namespace venturi {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  throw ConfigError(fmt::format("{} {}", in_quotes(text), cause));
}

/// Reads the number that `text` starts with, and leaves what follows it in `rest`.
double leading_number(std::string_view text, std::string& rest) {
  if (text.find(',') != std::string_view::npos) {
    refuse(text, "has a comma: write a decimal point, not a decimal comma, and no separators");
  }
  std::string digits(trim(text));
  if (digits.starts_with('+')) digits.erase(0, 1);
  std::replace_if(
      digits.begin(), digits.end(), [](char c) { return c == 'd' || c == 'D'; }, 'e');
  double number = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number);
  if (error == std::errc::result_out_of_range) refuse(text, "is out of range");
  if (error != std::errc() || std::isnan(number)) refuse(text, "is not a number");
  if (number < 0) refuse(text, "is negative");
  if (std::isinf(number)) refuse(text, "is not finite");
  rest = canonical(std::string_view(end, last));
  return std::abs(number);
}

/// The power of two that a canonical unit stands for, or -1.
int unit_exponent(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") return 0;
  const std::size_t prefix = std::string_view("kmgtpe").find(unit.front());
  unit.remove_prefix(1);
  const bool known = unit.empty() || unit == "b" || unit == "i" || unit == "ib";
  return prefix != std::string_view::npos && known ? 10 * static_cast<int>(prefix + 1) : -1;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  std::string unit;
  const double number = leading_number(text, unit);
  const int exponent = unit_exponent(unit);
  if (exponent < 0) refuse(text, "has an unknown unit: use B, KiB, MiB, GiB or TiB");
  if (exponent == 0 && number != std::floor(number)) refuse(text, "is not a whole number of bytes");
  const double bytes = std::round(std::ldexp(number, exponent));
  if (bytes > 0x1p63) refuse(text, "is out of range");
  return static_cast<std::uint64_t>(bytes);
}

std::uint64_t parse_count(std::string_view text, std::uint64_t most) {
  const double number = parse_number(text);
  if (number != std::floor(number)) refuse(text, "is not a whole number");
  if (number > static_cast<double>(most)) refuse(text, fmt::format("is more than {}", most));
  return static_cast<std::uint64_t>(number);
}

double parse_number(std::string_view text) {
  std::string rest;
  const double number = leading_number(text, rest);
  if (rest == "%") refuse(text, "is a percentage: write a fraction, such as 0.01 for 1%");
  if (!rest.empty()) refuse(text, "is not a number");
  return number;
}

bool parse_switch(std::string_view text) {
  const std::string word = canonical(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse(text, "is neither true nor false");
}

std::size_t parse_name(std::string_view text, std::span<const std::string_view> names) {
  std::string word = canonical(text);
  if (word.starts_with("mpi_")) word.erase(0, 4);
  if (word.ends_with("_c")) word.resize(word.size() - 2);
  const auto found = std::find(names.begin(), names.end(), word);
  if (found == names.end()) {
    refuse(text, fmt::format("is unknown; did you mean \"{}\"? (one of: {})", nearest(word, names),
                             fmt::join(names.begin(), names.end(), ", ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::uint32_t parse_names(std::string_view text, std::span<const std::string_view> names) {
  std::uint32_t bits = 0;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(",; \t\n"));
    if (!trim(word).empty()) bits |= 1U << parse_name(word, names);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  if (bits == 0) throw ConfigError("the list is empty: name something, or leave the key out");
  return bits;
}

}  // namespace venturi
