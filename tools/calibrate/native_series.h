// How far each number of a series may move from its native value. docs/calibrate.md has the rules.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/calibrate/printed_numbers.h"

namespace venturi::calibrate {

struct NumberChange {
  /// As a multiple of its limit.
  double limits = 0;
  /// Such as "true residual: 11 times larger, limit 100".
  std::string summary;
  /// Quotes the line.
  std::string message;
};

struct NumberLimits {
  /// How far the answers may move, as a fraction of themselves. None if only a check judges them.
  std::optional<double> tolerance;
  /// Native values that have a tolerance of their own.
  std::vector<double> answers;
  std::function<bool(std::string_view line)> is_ignored = [](std::string_view) { return false; };
};

/// A series of the first native run, and what other runs without a bound have shown of it.
class NativeSeries {
 public:
  /// Both must outlive it.
  NativeSeries(const Series& first, const NumberLimits& limits);

  // In these, `other` is null for a run that has no such lines.
  void learn_from_native(const Series* other);
  void learn_from_lossless(const Series* other);
  /// None if nothing moved by more than its last digit.
  [[nodiscard]] std::optional<NumberChange> largest_change(const Series* other) const;

 private:
  struct Column {
    // By the words beside it.
    bool is_labelled = false;
    bool is_time = false;
    bool is_memory = false;
    bool is_error = false;
    bool counts_work = false;

    double largest = 0;
    bool has_negative = false;
    bool has_positive = false;
    bool converges = false;
    /// The most that it moved without a bound.
    double noise = 0;
    bool is_ignored = false;

    void include(double value);
  };

  /// One number's.
  struct Move {
    double limits = 0;
    bool is_growth = false;
    /// A factor if it is growth, and else a fraction of the column's largest number.
    double amount = 0;
    double limit = 0;
    std::size_t column = 0;
    std::size_t native_line = 0;
    std::size_t other_line = 0;
  };

  [[nodiscard]] bool compares_last_lines(const Series& other) const;
  [[nodiscard]] std::vector<double> values_of(const Series& series, std::size_t column,
                                              bool only_last) const;
  [[nodiscard]] bool is_exempt(std::size_t line, std::size_t column) const;
  [[nodiscard]] bool is_small(std::size_t line, std::size_t column) const;
  [[nodiscard]] double size_of(std::size_t line, std::size_t column) const;
  [[nodiscard]] Move growth(std::size_t line, std::size_t column, double now) const;
  [[nodiscard]] Move move_of(std::size_t line, std::size_t column, PrintedNumber now,
                             bool only_last) const;
  [[nodiscard]] std::vector<std::size_t> order_of(const Series& series, bool sorted) const;
  [[nodiscard]] Move largest_move(const Series& other, bool sorted) const;
  [[nodiscard]] Move largest_move(const Series& other) const;
  [[nodiscard]] std::optional<NumberChange> absence() const;
  [[nodiscard]] std::string name_of(std::size_t column) const;

  const Series& first_;
  const NumberLimits& limits_;
  std::vector<Column> columns_;
  /// Each line's largest real, and at least 1.
  std::vector<double> line_scales_;
  /// Like `Series::numbers`: those on which native runs differ.
  std::vector<bool> varies_;
  bool any_varies_ = false;
  bool has_timing_title_ = false;
  bool may_be_absent_ = false;
  bool count_varies_ = false;
  bool order_varies_ = false;
};

}  // namespace venturi::calibrate
