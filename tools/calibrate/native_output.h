// Holds all numbers that a run prints against those of the native runs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tools/calibrate/native_series.h"

namespace venturi::calibrate {

/// A run's `texts` are its output, its errors, and what it wrote to the answer file.
class NativeOutput {
 public:
  /// Of the first native run.
  NativeOutput(std::vector<std::string> texts, NumberLimits limits);
  NativeOutput(const NativeOutput&) = delete;
  NativeOutput& operator=(const NativeOutput&) = delete;
  NativeOutput(NativeOutput&&) = delete;
  NativeOutput& operator=(NativeOutput&&) = delete;
  ~NativeOutput() = default;

  void learn_from_native(std::span<const std::string> texts);
  void learn_from_lossless(std::span<const std::string> texts);

  /// Of the number that is nearest to its limit, or furthest beyond it. None if none has moved.
  [[nodiscard]] std::optional<NumberChange> largest_change(
      std::span<const std::string> texts) const;

 private:
  // Each refers to those above it.
  std::vector<std::string> texts_;
  NumberLimits limits_;
  PrintedNumbers numbers_;
  std::vector<std::pair<const std::string*, NativeSeries>> series_by_key_;
};

}  // namespace venturi::calibrate
