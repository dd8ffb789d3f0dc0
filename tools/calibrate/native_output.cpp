#include "tools/calibrate/native_output.h"

namespace venturi::calibrate {
namespace {

const Series* series_in(const PrintedNumbers& numbers, const std::string& key) {
  const auto found = numbers.find(key);
  return found == numbers.end() ? nullptr : &found->second;
}

}  // namespace

NativeOutput::NativeOutput(std::vector<std::string> texts, NumberLimits limits)
    : texts_(std::move(texts)), limits_(std::move(limits)), numbers_(find_numbers(texts_)) {
  for (const auto& [key, series] : numbers_) {
    if (series.columns() > 0) series_by_key_.emplace_back(&key, NativeSeries(series, limits_));
  }
}

void NativeOutput::learn_from_native(std::span<const std::string> texts) {
  const PrintedNumbers other = find_numbers(texts, &numbers_);
  for (auto& [key, series] : series_by_key_) series.learn_from_native(series_in(other, *key));
}

void NativeOutput::learn_from_lossless(std::span<const std::string> texts) {
  const PrintedNumbers other = find_numbers(texts, &numbers_);
  for (auto& [key, series] : series_by_key_) series.learn_from_lossless(series_in(other, *key));
}

std::optional<NumberChange> NativeOutput::largest_change(std::span<const std::string> texts) const {
  const PrintedNumbers other = find_numbers(texts, &numbers_);
  std::optional<NumberChange> largest;
  for (const auto& [key, series] : series_by_key_) {
    std::optional<NumberChange> change = series.largest_change(series_in(other, *key));
    if (change && (!largest || change->limits > largest->limits)) largest = std::move(change);
  }
  return largest;
}

}  // namespace venturi::calibrate
