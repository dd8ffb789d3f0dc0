// Finds a program's answer in its output, and compares it with the native one.
#pragma once

#include <regex.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace venturi::calibrate {

/// A POSIX extended regular expression, with Perl's `\d`, `\s`, `\w`, `\n`, `\t` and `(?:`.
/// std::regex would recurse for each character, and overflow the stack on a long line.
class Pattern {
 public:
  /// That of --answer needs a group, and that of --ignore stands for its whole match.
  enum class Use : std::uint8_t { answer, ignore };

  /// Throws std::runtime_error unless `text` is valid.
  explicit Pattern(const std::string& text, Use use = Use::answer);

  [[nodiscard]] const std::string& text() const { return text_; }
  struct Matches {
    std::size_t count = 0;
    /// What the first group holds in the last match.
    std::optional<std::string> last;
  };
  [[nodiscard]] Matches matches(const std::string& output) const;

 private:
  std::string text_;
  std::size_t group_ = 0;
  std::shared_ptr<regex_t> compiled_;
};

/// A finite number as C or Fortran prints it: "-1.5e3", "1.0D-3" or "0.1-100".
std::optional<double> read_number(std::string_view text);

/// What 1 in the last digit of such a number is worth; zero for a whole number, which is exact.
double last_digit(std::string_view text);

/// How often an output shows numbers that are not finite, as C, Fortran, Python or Julia print
/// them.
struct NonFinite {
  std::size_t nans = 0;
  std::size_t infinities = 0;

  void count_in(std::string_view output);
};

/// Venturi's own lines start so. They name files, such as nan.toml, and hold no results.
inline constexpr std::string_view own_line_start = "venturi:";

/// As a fraction, where the user gives none.
inline constexpr double usual_tolerance = 1e-7;

/// An answer may move by the larger of the two.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;

  [[nodiscard]] double around(double native) const;
  /// Of the first answer. None if there is no answer, or if that is no finite number above zero.
  [[nodiscard]] std::optional<double> as_fraction(std::span<const double> native) const;
};

struct Deviation {
  /// Relative if a relative tolerance was given, and else absolute.
  double amount = 0;
  /// As a multiple of the tolerance.
  double tolerances = 0;
};

/// Of the answer that is nearest to its tolerance, or furthest beyond it.
Deviation deviation(std::span<const double> answers, std::span<const double> native,
                    const Tolerance& tolerance);

}  // namespace venturi::calibrate
