#include "tools/calibrate/answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <vector>

#include "config/text.h"

namespace venturi::calibrate {
namespace {

/// What `\c` means between brackets; empty if it is no class or control character.
std::string_view members_of(char c) {
  switch (c) {
    case 'd':
      return "0-9";
    case 's':
      return "[:space:]";
    case 'w':
      return "[:alnum:]_";
    case 'n':
      return "\n";
    case 'r':
      return "\r";
    case 't':
      return "\t";
    default:
      return {};
  }
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_letter_or_digit(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Rewrites a pattern into POSIX's syntax, and refuses what that would silently read otherwise.
class Translation {
 public:
  explicit Translation(std::string_view pattern) : rest_(pattern) {
    while (!rest_.empty()) {
      if (take("\\")) {
        escape();
      } else if (take("[")) {
        brackets();
      } else if (take("(?:")) {
        posix += '(';
        ++groups_;
      } else if (take("(?") || take("*?") || take("+?") || take("??") || take("}?")) {
        throw std::runtime_error("lazy repeats, flags and look-around are not supported");
      } else {
        posix += next();
        if (posix.back() == '(') ++groups_;
        if (posix.back() == '(' && first_group == 0) first_group = groups_;
      }
    }
  }

  std::string posix;
  std::size_t first_group = 0;

 private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  char next() {
    if (rest_.empty()) throw std::runtime_error("it ends too soon");
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  [[noreturn]] static void refuse(char c) {
    throw std::runtime_error(fmt::format("\\{} is not supported there", c));
  }

  void escape() {
    const char c = next();
    if (!members_of(c).empty()) {
      posix += fmt::format("[{}]", members_of(c));
    } else if (c == 'D' || c == 'S' || c == 'W') {
      posix += fmt::format("[^{}]", members_of(char(std::tolower(c))));
    } else if (is_letter_or_digit(c) && c != 'b') {
      refuse(c);
    } else {
      // With a backslash these would be GNU's anchors.
      if (std::string_view("<>`'").find(c) == std::string_view::npos) posix += '\\';
      posix += c;
    }
  }

  void brackets() {
    posix += take("^") ? "[^" : "[";
    if (take("]")) posix += ']';
    while (!take("]")) {
      if (take("[:")) {
        posix += "[:";
        while (posix.back() != ']') posix += next();
      } else if (take("\\")) {
        const char c = next();
        if (members_of(c).empty() && is_letter_or_digit(c)) refuse(c);
        posix += members_of(c).empty() ? fmt::format("[.{}.]", c) : std::string(members_of(c));
      } else {
        posix += next();
      }
    }
    posix += ']';
  }

  std::string_view rest_;
  std::size_t groups_ = 0;
};

void count_non_finite(std::string_view line, NonFinite& total) {
  const auto is_letter = [](char c) { return c == '_' || (is_letter_or_digit(c) && !is_digit(c)); };
  for (const auto* end = line.begin(); end != line.end();) {
    const auto* const start = std::find_if(end, line.end(), is_letter);
    end = std::find_if_not(start, line.end(), is_letter);
    const std::string word = canonical({start, end});
    std::string_view rest = word;
    const auto take = [&](std::string_view name) {
      const bool found = rest.starts_with(name);
      if (found) rest.remove_prefix(name.size());
      return found;
    };
    // Fortran's fields may touch, as in NaNNaN.
    NonFinite in_word;
    while (true) {
      if (take("nanq") || take("nan")) {
        ++in_word.nans;
      } else if (take("infinity") || take("inf")) {
        ++in_word.infinities;
      } else {
        break;
      }
    }
    // A complex number's second part ends in i, j or im.
    if (!rest.empty() && rest != "i" && rest != "j" && rest != "im") continue;
    total.nans += in_word.nans;
    total.infinities += in_word.infinities;
  }
}

}  // namespace

Pattern::Pattern(const std::string& text, Use use) try : text_(text) {
  const Translation translation(text);
  if (use == Use::answer) {
    group_ = translation.first_group;
    if (group_ == 0) throw std::runtime_error("put the number in a group, as in 'energy = (\\S+)'");
  }
  auto compiled = std::make_unique<regex_t>();
  if (const int error =
          regcomp(compiled.get(), translation.posix.c_str(), REG_EXTENDED | REG_NEWLINE)) {
    std::array<char, 200> cause{};
    regerror(error, compiled.get(), cause.data(), cause.size());
    throw std::runtime_error(cause.data());
  }
  compiled_.reset(compiled.release(), [](regex_t* regex) {
    regfree(regex);
    delete regex;
  });
} catch (const std::runtime_error& error) {
  throw std::runtime_error(fmt::format("--{} {}: {}", use == Use::answer ? "answer" : "ignore",
                                       in_quotes(text), error.what()));
}

Pattern::Matches Pattern::matches(const std::string& output) const {
  Matches found;
  std::vector<regmatch_t> groups(group_ + 1);
  for (regoff_t from = 0; std::size_t(from) < output.size();) {
    groups[0] = {from, regoff_t(output.size())};
    if (regexec(compiled_.get(), output.c_str(), groups.size(), groups.data(), REG_STARTEND) != 0) {
      break;
    }
    const auto [start, end] = groups.back();
    if (start < end) {
      found = {found.count + 1, output.substr(std::size_t(start), std::size_t(end - start))};
    }
    from = std::max(groups[0].rm_eo, groups[0].rm_so + 1);
  }
  return found;
}

void NonFinite::count_in(std::string_view output) {
  for (const std::string_view line : split(output, "\n")) {
    if (!line.starts_with(own_line_start)) count_non_finite(line, *this);
  }
}

std::optional<double> read_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  std::string plain;
  for (const char c : text) {
    // Fortran drops the letter before an exponent of three digits.
    const bool after_fraction = plain.find('.') != std::string::npos && plain.back() != 'e';
    if ((c == '+' || c == '-') && after_fraction) plain += 'e';
    plain += std::string_view("EdDqQ").find(c) == std::string_view::npos ? c : 'e';
  }
  double value = 0;
  const char* const end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

double last_digit(std::string_view text) {
  std::string unit(trim(text));
  const std::size_t first = unit.find_first_not_of("+-");
  if (unit.find_first_not_of("0123456789", first) == std::string::npos) return 0;
  const auto end = std::find_if(unit.begin() + long(first), unit.end(),
                                [](char c) { return c != '.' && !is_digit(c); });
  char digit = '1';
  for (auto place = std::reverse_iterator(end); place != unit.rend(); ++place) {
    if (is_digit(*place)) *place = std::exchange(digit, '0');
  }
  return std::abs(read_number(unit).value_or(0));
}

double Tolerance::around(double native) const {
  return std::max(relative.value_or(0) * std::abs(native), absolute.value_or(0));
}

std::optional<double> Tolerance::as_fraction(std::span<const double> native) const {
  if (native.empty()) return std::nullopt;
  double fraction = relative.value_or(0);
  if (native.front() != 0) fraction = around(native.front()) / std::abs(native.front());
  if (!std::isnormal(fraction)) return std::nullopt;
  return fraction;
}

Deviation deviation(std::span<const double> answers, std::span<const double> native,
                    const Tolerance& tolerance) {
  Deviation worst;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const double apart = std::abs(answers[i] - native[i]);
    const double size = std::abs(native[i]);
    const double allowed = tolerance.around(native[i]);
    if (apart == 0 || apart / allowed <= worst.tolerances) continue;
    worst = {tolerance.relative && size > 0 ? apart / size : apart, apart / allowed};
  }
  return worst;
}

}  // namespace venturi::calibrate
