#include "tools/calibrate/native_series.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <numeric>

#include "config/text.h"
#include "tools/calibrate/answer.h"

namespace venturi::calibrate {
namespace {

/// Below this a number is taken for a residual, which may change at will as long as it stays small.
constexpr double small_number = 1e-3;
constexpr double most_growth = 100;

/// As a fraction of the numbers that it was computed from. A sum that has either sign is no
/// residual, so more of it is put down to round-off.
constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double round_off = 16 * epsilon;
constexpr double signed_round_off = 1e4 * epsilon;

/// Native runs that differ by this fraction of a column's largest number show that it is no result.
constexpr double clear_variation = 1e-3;
constexpr double noise_margin = 10;
constexpr double most_extra_work = 0.25;

/// Two runs may print so few lines of their ranks in the same order by chance.
constexpr std::size_t few_lines = 16;

using Words = std::vector<std::string>;

/// In lower case. Only the start of a long text is read.
Words words_in(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string letters(text.substr(0, longest));
  for (char& c : letters) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalpha(byte) != 0 ? char(std::tolower(byte)) : ' ';
  }
  const std::vector<std::string_view> words = split(letters, " ");
  return {words.begin(), words.end()};
}

bool any_contains(const Words& words, std::initializer_list<std::string_view> stems) {
  return std::ranges::any_of(words, [&](const std::string& word) {
    return std::ranges::any_of(stems, [&](auto stem) { return word.find(stem) != word.npos; });
  });
}

bool starts_with_any(const Words& words, std::initializer_list<std::string_view> units) {
  return !words.empty() && std::ranges::count(units, words.front()) > 0;
}

bool speak_of_time(const Words& words) {
  return any_contains(words, {"time", "timing", "second", "elapsed", "wall", "cpu", "clock"});
}

/// The words after a number are its unit, or the next number's label.
bool label_a_time(const Words& before, const Words& after) {
  if (starts_with_any(after, {"s", "sec", "secs", "second", "seconds", "ms", "us", "hours"}))
    return true;
  if (before.empty()) return starts_with_any(after, {"cpu", "wall"});
  return speak_of_time({before.back()}) || any_contains(before, {"time"});
}

bool has_at_most(int digits, PrintedNumber number) {
  return std::abs(number.value) <
         std::pow(10, digits) * (number.last_digit > 0 ? number.last_digit : 1);
}

/// Most steps come nearer to the last value, and the last step is far shorter than the mean one.
bool converge(const std::vector<double>& values) {
  const std::size_t count = values.size();
  if (count < 3) return false;
  const auto distance = [&](std::size_t i) { return std::abs(values[i] - values.back()); };
  std::size_t nearer = 0;
  for (std::size_t i = 1; i < count; ++i) nearer += distance(i) <= distance(i - 1) ? 1 : 0;
  return 4 * nearer >= 3 * (count - 1) && 10 * double(count) * distance(count - 2) < distance(0);
}

/// Whatever the order of the lines. Sorts both, which are of one size.
double largest_difference(std::vector<double>& a, std::vector<double>& b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

/// With single spaces, and cut short if it is long.
std::string line_in_quotes(std::string_view line) {
  constexpr std::size_t longest = 160;
  std::string text;
  for (const std::string_view word : split(line, " \t")) {
    if (text.size() > longest) break;
    text += fmt::format("{}{}", text.empty() ? "" : " ", word);
  }
  return fmt::format("\"{}{}\"", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

}  // namespace

void NativeSeries::Column::include(double value) {
  largest = std::max(largest, std::abs(value));
  has_negative = has_negative || value < 0;
  has_positive = has_positive || value > 0;
}

NativeSeries::NativeSeries(const Series& first, const NumberLimits& limits)
    : first_(first), limits_(limits), columns_(first.columns()), varies_(first.numbers.size()) {
  const Words title = words_in(first.title);
  has_timing_title_ = speak_of_time(title);
  line_scales_.resize(first.lines.size(), 1);
  for (std::size_t i = 0; i < first.numbers.size(); ++i) {
    const PrintedNumber number = first.numbers[i];
    double& scale = line_scales_[i / columns_.size()];
    if (number.last_digit > 0) scale = std::max(scale, std::abs(number.value));
  }
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    const Words before = words_in(first.wording[i]);
    const Words nearest(before.end() - std::min<long>(long(before.size()), 2), before.end());
    const Words after = words_in(first.wording[i + 1]);
    column.is_labelled = !before.empty();
    column.is_error = any_contains(before.empty() ? title : before, {"resid", "err"});
    column.is_time = !column.is_error && label_a_time(nearest, after);
    column.is_memory =
        any_contains(before, {"memory", "maxrss", "vmrss"}) ||
        starts_with_any(after, {"kb", "mb", "gb", "kib", "mib", "gib", "kbytes", "mbytes"});
    column.counts_work = any_contains(nearest, {"iter", "calls"}) ||
                         starts_with_any(after, {"iterations", "iters", "calls"});
    const std::vector<double> values = values_of(first, i, false);
    for (const double value : values) column.include(value);
    column.converges = converge(values);
  }
}

bool NativeSeries::compares_last_lines(const Series& other) const {
  return count_varies_ || other.lines.size() != first_.lines.size();
}

std::vector<double> NativeSeries::values_of(const Series& series, std::size_t column,
                                            bool only_last) const {
  std::vector<double> values;
  for (std::size_t line = only_last ? series.lines.size() - 1 : 0; line < series.lines.size();
       ++line) {
    values.push_back(series.at(line, column).value);
  }
  return values;
}

void NativeSeries::learn_from_native(const Series* other) {
  if (other == nullptr) {
    may_be_absent_ = true;
    for (Column& column : columns_) column.is_ignored = true;
    return;
  }
  count_varies_ = compares_last_lines(*other);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    std::vector<double> ours = values_of(first_, i, count_varies_);
    std::vector<double> theirs = values_of(*other, i, count_varies_);
    if (ours == theirs) continue;
    const double difference = largest_difference(ours, theirs);
    (difference > 0 ? any_varies_ : order_varies_) = true;
    column.noise = std::max(column.noise, difference);
    if (difference > clear_variation * column.largest) column.is_ignored = true;
    for (std::size_t line = 0; line < first_.lines.size(); ++line) {
      if (std::ranges::binary_search(theirs, first_.at(line, i).value)) continue;
      varies_[line * columns_.size() + i] = true;
    }
  }
}

void NativeSeries::learn_from_lossless(const Series* other) {
  if (other == nullptr) {
    may_be_absent_ = true;
    return;
  }
  const bool only_last = compares_last_lines(*other);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    std::vector<double> ours = values_of(first_, i, only_last);
    std::vector<double> theirs = values_of(*other, i, only_last);
    column.noise = std::max(column.noise, largest_difference(ours, theirs));
    for (const double value : theirs) column.include(value);
  }
  // No bound is to blame for what moves too far without one.
  if (const Move move = largest_move(*other); move.limits <= 1) return;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::size_t lines = only_last ? 1 : first_.lines.size();
    for (std::size_t back = 1; back <= lines && !columns_[i].is_ignored; ++back) {
      const PrintedNumber now = other->at(other->lines.size() - back, i);
      columns_[i].is_ignored = move_of(first_.lines.size() - back, i, now, only_last).limits > 1;
    }
  }
}

/// A zero, or a number in a column of both signs, may be small by chance.
double NativeSeries::size_of(std::size_t line, std::size_t column) const {
  const PrintedNumber number = first_.at(line, column);
  const Column& its = columns_[column];
  const bool by_chance = number.value == 0 || (its.has_negative && its.has_positive);
  return std::max(by_chance ? its.largest : std::abs(number.value), number.last_digit);
}

bool NativeSeries::is_small(std::size_t line, std::size_t column) const {
  return size_of(line, column) < small_number;
}

bool NativeSeries::is_exempt(std::size_t line, std::size_t column) const {
  const PrintedNumber number = first_.at(line, column);
  const Column& its = columns_[column];
  if (its.is_ignored || its.is_memory || varies_[line * columns_.size() + column]) return true;
  if (std::ranges::count(limits_.answers, number.value) > 0) return true;
  // Two native runs may agree on a time or a date by chance, but only on a few digits. The less
  // there is to show that it is one, the fewer are put down to chance.
  if (its.is_time) return has_at_most(5, number);
  if (number.last_digit == 0) return first_.has_clock && has_at_most(2, number);
  if (number.value != 0 && is_small(line, column)) return false;
  if (has_timing_title_ || (any_varies_ && !its.is_labelled)) return has_at_most(3, number);
  return (any_varies_ || first_.has_clock) && has_at_most(1, number);
}

NativeSeries::Move NativeSeries::growth(std::size_t line, std::size_t column, double now) const {
  const Column& its = columns_[column];
  const double own = std::max(size_of(line, column), its.is_error ? epsilon : 0);
  // A residual that wavers is not held to an early line on which it happens to be low.
  const double size = std::clamp(size_of(first_.lines.size() - 1, column), own, noise_margin * own);
  const double neighbours = line_scales_[line];
  const bool has_both_signs = its.has_negative && its.has_positive;
  if (!its.is_error && size < neighbours * (has_both_signs ? signed_round_off : round_off)) {
    // It stands for zero, and may be as far from that as an answer from its value.
    const double limit =
        std::max(limits_.tolerance.value_or(usual_tolerance), most_growth * size / neighbours);
    const double amount = std::abs(now) / neighbours;
    return {amount / limit, false, amount, limit};
  }
  const double factor = std::abs(now) / size;
  return {(factor - 1) / (most_growth - 1), true, factor, most_growth};
}

NativeSeries::Move NativeSeries::move_of(std::size_t line, std::size_t column, PrintedNumber now,
                                         bool only_last) const {
  const PrintedNumber native = first_.at(line, column);
  const Column& its = columns_[column];
  // The finer of the two, since %g drops trailing zeros.
  const double digit = std::min(native.last_digit > 0 ? native.last_digit : HUGE_VAL,
                                now.last_digit > 0 ? now.last_digit : HUGE_VAL);
  const bool is_whole = std::isinf(digit);
  const double apart = std::abs(now.value - native.value);
  const double flip = 1.001 * (is_whole ? 1 : digit);
  if (apart <= flip || is_exempt(line, column)) return {};
  if (is_small(line, column)) return growth(line, column, now.value);
  if (!limits_.tolerance) return {};

  const double last_step =
      line > 0 ? std::abs(native.value - first_.at(line - 1, column).value) : 0;
  // It numbers the lines.
  if (only_last && is_whole && last_step > 0) return {};
  // An answer such as an energy is often right to twice as many digits as all else.
  const double fraction = std::max(std::sqrt(*limits_.tolerance), 10 * *limits_.tolerance);
  const double scale = std::max(its.largest, native.last_digit);
  double allowed = fraction * scale + noise_margin * its.noise;
  if (its.counts_work && std::trunc(native.value) == native.value) {
    allowed += std::max(1.0, most_extra_work * scale);
  }
  if (its.converges) {
    const double limit_value = first_.at(first_.lines.size() - 1, column).value;
    allowed += only_last ? last_step : std::abs(native.value - limit_value);
  }
  return {(apart - flip) / allowed, false, apart / scale, (allowed + flip) / scale};
}

std::vector<std::size_t> NativeSeries::order_of(const Series& series, bool sorted) const {
  std::vector<std::size_t> order(series.lines.size());
  std::iota(order.begin(), order.end(), 0);
  if (!sorted) return order;
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].is_ignored || columns_[i].is_time) continue;
      const double left = series.at(a, i).value;
      const double right = series.at(b, i).value;
      if (left != right) return left < right;
    }
    return false;
  });
  return order;
}

NativeSeries::Move NativeSeries::largest_move(const Series& other, bool sorted) const {
  const bool only_last = compares_last_lines(other);
  const std::vector<std::size_t> ours = order_of(first_, sorted);
  const std::vector<std::size_t> theirs = order_of(other, sorted);
  Move largest;
  for (std::size_t back = 1; back <= (only_last ? 1 : ours.size()); ++back) {
    const std::size_t native_line = ours[ours.size() - back];
    const std::size_t other_line = theirs[theirs.size() - back];
    Move in_line;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Move move = move_of(native_line, i, other.at(other_line, i), only_last);
      if (move.limits > in_line.limits) {
        in_line = {move.limits, move.is_growth, move.amount, move.limit,
                   i,           native_line,    other_line};
      }
    }
    if (in_line.limits > largest.limits && !limits_.is_ignored(first_.lines[native_line]) &&
        !limits_.is_ignored(other.lines[other_line])) {
      largest = in_line;
    }
  }
  return largest;
}

/// Lines of several ranks come in any order. But sorting hides a change in a long list of reals, so
/// such a list is only sorted if native runs have shown the need.
NativeSeries::Move NativeSeries::largest_move(const Series& other) const {
  const Move in_order = largest_move(other, false);
  if (in_order.limits <= 1 || compares_last_lines(other)) return in_order;
  const auto first_line = std::span(first_.numbers).first(columns_.size());
  const bool may_name_ranks = std::ranges::count(first_line, 0, &PrintedNumber::last_digit) > 0;
  if (!order_varies_ && !may_name_ranks && first_.lines.size() > few_lines) return in_order;
  const Move sorted = largest_move(other, true);
  return sorted.limits <= 1 || order_varies_ ? sorted : in_order;
}

/// Warnings come and go, but they hold counts and small numbers. A line with a result may not.
std::optional<NumberChange> NativeSeries::absence() const {
  const std::size_t line = first_.lines.size() - 1;
  if (may_be_absent_ || any_varies_ || first_.has_clock) return std::nullopt;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const bool is_result = !is_small(line, i) || first_.at(line, i).value == 0;
    if (first_.at(line, i).last_digit == 0 || !is_result || is_exempt(line, i)) continue;
    if (!limits_.tolerance || limits_.is_ignored(first_.lines[line])) break;
    return NumberChange{HUGE_VAL, name_of(i) + ": missing",
                        "it prints no line like " + line_in_quotes(first_.lines[line])};
  }
  return std::nullopt;
}

std::string NativeSeries::name_of(std::size_t column) const {
  constexpr std::size_t longest = 32;
  const auto label_in = [](std::string_view text) {
    const std::size_t first = text.find_first_not_of(" ,;:=|");
    if (first == std::string_view::npos) return std::string();
    text = text.substr(first, text.find_last_not_of(" ,;:=|<([") + 1 - first);
    if (text.size() <= longest) return printable(text);
    text.remove_prefix(text.size() - longest);
    // From the start of a word.
    return printable(text.substr(text.find(' ') + 1));
  };
  if (columns_[column].is_labelled) return label_in(first_.wording[column]);
  const std::string line = label_in(columns_[0].is_labelled ? first_.wording[0] : first_.title);
  return fmt::format("number {} of {}", column + 1, line.empty() ? "a line" : line);
}

std::optional<NumberChange> NativeSeries::largest_change(const Series* other) const {
  if (other == nullptr) return absence();
  const Move move = largest_move(*other);
  if (move.limits <= 0) return std::nullopt;
  const std::string amount =
      move.is_growth ? fmt::format("{:.3g} times larger, limit {:g}", move.amount, move.limit)
                     : fmt::format("moves by {:.1e}, limit {:.1e}", move.amount, move.limit);
  return NumberChange{move.limits, fmt::format("{}: {}", name_of(move.column), amount),
                      fmt::format("{} has {:.10g} for the native {:.10g}",
                                  line_in_quotes(other->lines[move.other_line]),
                                  other->at(move.other_line, move.column).value,
                                  first_.at(move.native_line, move.column).value)};
}

}  // namespace venturi::calibrate
