// The numbers in a program's output, sorted by the wording of their lines. So a line finds its
// counterpart in another run in one look-up, whatever other lines have come or gone.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace venturi::calibrate {

struct PrintedNumber {
  double value = 0;
  /// What 1 in its last digit is worth; zero for a whole number.
  double last_digit = 0;
};

/// The lines that differ only in their numbers and their spacing, in the order of the output.
struct Series {
  /// The text before each number of a line, and then that after the last.
  std::vector<std::string> wording;
  /// The last line with words but no numbers above the first of these, unless a blank one follows
  /// it.
  std::string_view title;
  /// They show a time of day or a date, whose digits are not among the numbers.
  bool has_clock = false;
  std::vector<std::string_view> lines;
  /// Line by line.
  std::vector<PrintedNumber> numbers;

  [[nodiscard]] std::size_t columns() const { return wording.size() - 1; }
  [[nodiscard]] const PrintedNumber& at(std::size_t line, std::size_t column) const {
    return numbers[line * columns() + column];
  }
};

/// The keys mean nothing, but are the same in every run.
using PrintedNumbers = std::unordered_map<std::string, Series>;

/// The texts must outlive the result. A line without words belongs to the last line with words
/// above it, which tells one table from another. If `known` is given, only its lines count as such
/// headings, so that a new warning does not cut a table in two, and asterisks where it has a number
/// are read as infinity.
PrintedNumbers find_numbers(std::span<const std::string> texts,
                            const PrintedNumbers* known = nullptr);

}  // namespace venturi::calibrate
