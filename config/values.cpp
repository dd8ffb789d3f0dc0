#include "config/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

void refuse_comma(std::string_view text, std::string_view advice) {
  if (text.find(',') != std::string_view::npos)
    refuse(text, fmt::format("has a comma: {}", advice));
}

/// Reads the number that `text` starts with, and leaves what follows it in `rest`.
double leading_number(std::string_view text, std::string& rest) {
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

/// Words that people try, and the names that mean it, of which a setting has at most one. Their
/// spelling is no guide: "no" is nearest to "on".
struct Synonyms {
  std::string_view words;
  std::string_view names;
};

constexpr std::array<Synonyms, 4> synonyms{{
    {"0 n no f false off none never disable disabled", "off warn raw native"},
    {"1 y yes t true on always enable enabled", "on info auto"},
    {"quiet silent error errors", "warn"},
    {"2 3 all debug verbose", "trace"},
}};

/// Empty where any suggestion would be a guess.
std::string_view meant_name(std::string_view word, std::span<const std::string_view> names) {
  for (const Synonyms& group : synonyms) {
    const std::vector<std::string_view> words = split(group.words, " ");
    if (std::find(words.begin(), words.end(), word) == words.end()) continue;
    const std::vector<std::string_view> meant = split(group.names, " ");
    const auto found = std::find_first_of(names.begin(), names.end(), meant.begin(), meant.end());
    return found == names.end() ? std::string_view() : *found;
  }
  return similar(word, names);
}

std::string plain_name(std::string_view text) {
  std::string word = canonical(text);
  if (word.starts_with("mpi_")) word.erase(0, 4);
  if (word.ends_with("_c")) word.resize(word.size() - 2);
  return word;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  refuse_comma(
      text, R"(write a size such as 1048576 or "1.5MiB", with no decimal comma and no separators)");
  std::string unit;
  const double number = leading_number(text, unit);
  const int exponent = unit_exponent(unit);
  if (exponent < 0) {
    refuse(text, R"(has an unknown unit: use B, KiB, MiB, GiB or TiB, as in "64KiB")");
  }
  if (exponent == 0 && number != std::floor(number)) refuse(text, "is not a whole number of bytes");
  const double bytes = std::round(std::ldexp(number, exponent));
  if (bytes > 0x1p63) refuse(text, "is out of range");
  return static_cast<std::uint64_t>(bytes);
}

std::uint64_t parse_count(std::string_view text, std::uint64_t most) {
  refuse_comma(text, "write one whole number without separators, such as 16");
  std::string rest;
  const double number = leading_number(text, rest);
  if (!rest.empty() || number != std::floor(number)) refuse(text, "is not a whole number");
  if (number > static_cast<double>(most)) refuse(text, fmt::format("is more than {}", most));
  return static_cast<std::uint64_t>(number);
}

double parse_number(std::string_view text) {
  refuse_comma(text, "write a decimal point, not a decimal comma, and no separators");
  std::string rest;
  const double number = leading_number(text, rest);
  if (rest == "%") {
    refuse(text, "is a percentage: give rel_error or range_error a fraction, such as 0.01 for 1%");
  }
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
  const std::string word = plain_name(text);
  const auto found = std::find(names.begin(), names.end(), word);
  if (found == names.end()) {
    const std::string_view meant = meant_name(word, names);
    const std::string guess = meant.empty() ? "" : fmt::format("; did you mean \"{}\"?", meant);
    refuse(text, fmt::format("is unknown{} (one of: {})", guess,
                             fmt::join(names.begin(), names.end(), ", ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::uint32_t parse_names(std::string_view text, std::span<const std::string_view> names) {
  std::uint32_t bits = 0;
  for (const std::string_view item : split(text, ",;\n")) {
    const std::vector<std::string_view> words = split(item, " \t");
    // "reduce scatter" would pass for two collectives.
    const std::string joined = plain_name(item);
    if (words.size() > 1 && std::find(names.begin(), names.end(), joined) != names.end()) {
      refuse(item, fmt::format("reads as separate names: write \"{}\", or put commas between names",
                               joined));
    }
    for (const std::string_view word : words) bits |= 1U << parse_name(word, names);
  }
  if (bits == 0) throw ConfigError("the list is empty: name something, or leave the key out");
  return bits;
}

}  // namespace venturi
