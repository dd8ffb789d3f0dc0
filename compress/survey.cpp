#include "compress/survey.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compress/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compress/survey.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compress/interval-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

/// The unit of the loops here.
inline constexpr std::size_t batch_bytes = 4 * row_bytes;

/// Which values a pass leaves out besides NaN. Each takes more work than the one before.
enum class Filter : std::uint8_t { none, beyond_limits, also_whole_numbers };

/// `limits` themselves are left out too.
template <Filter filter, class Word>
HWY_NOINLINE Interval interval_of(ConstBytes batches, Interval limits) {
  const RealTag<Word> real;
  const auto floor = hn::Set(real, static_cast<Real<Word>>(limits.lowest));
  const auto ceiling = hn::Set(real, static_cast<Real<Word>>(limits.highest));
  RunningInterval<Word, 4> interval;
  for (std::size_t at = 0; at < batches.size(); at += batch_bytes) {
    HWY_UNROLL(32)
    for (std::size_t turn = 0; turn < batch_bytes / sizeof(Words<Word>); ++turn) {
      auto values = hn::BitCast(real, load<Word>(&batches[at + turn * sizeof(Words<Word>)]));
      if constexpr (filter != Filter::none) {
        auto left_out = hn::Or(hn::Le(values, floor), hn::Ge(values, ceiling));
        if constexpr (filter == Filter::also_whole_numbers) {
          left_out = hn::Or(left_out, is_kept_whole_number_but_zero<Word>(hn::Abs(values)));
        }
        // All bits set make a NaN.
        values = hn::Or(values, hn::VecFromMask(real, left_out));
      }
      interval.add(turn, values);
    }
  }
  return interval.result();
}

template <class Word>
HWY_NOINLINE void find_runs(ConstBytes batches, std::size_t first_index, Extreme& extreme) {
  const Tag<Word> tag;
  const auto wanted = std::bit_cast<Word>(static_cast<Real<Word>>(extreme.value));
  for (std::size_t at = 0; at < batches.size(); at += batch_bytes) {
    auto found = hn::FirstN(tag, 0);
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < batch_bytes; i += sizeof(Words<Word>)) {
      found = hn::Or(found, hn::Eq(load<Word>(&batches[at + i]), splat(wanted)));
    }
    if (hn::AllFalse(tag, found)) continue;
    for (std::size_t i = at; i < at + batch_bytes; i += sizeof(Words<Word>)) {
      std::uint32_t set = bits_of<Word>(hn::Eq(load<Word>(&batches[i]), splat(wanted)));
      while (set != 0) {
        const int first = std::countr_zero(set);
        const int words = std::countr_one(set >> first);
        extreme.add(Run(first_index + i / sizeof(Word) + first, words));
        if (extreme.has_too_many_runs()) return;
        set &= ~0U << (first + words);
      }
    }
  }
}

/// Works from the interval of each part of the values, so that only the few parts that hold an
/// extreme are read again.
template <class Word>
class Surveyor {
 public:
  Surveyor(ConstBytes values, std::size_t part_bytes, double ceiling)
      : batches_(values.first(values.size() / batch_bytes * batch_bytes)),
        part_bytes_(part_bytes),
        full_parts_((batches_.size() + part_bytes_ - 1) / part_bytes_),
        // As the type has it, so that scalar and vector comparisons agree.
        limits_{static_cast<Real<Word>>(-ceiling), static_cast<Real<Word>>(ceiling)} {
    const std::size_t rest = values.size() % batch_bytes / sizeof(Word) * sizeof(Word);
    parts_ = full_parts_ + (rest > 0 ? 1 : 0);
    last_batch_.fill(std::byte{0xFF});  // NaN
    Writer(last_batch_.data()).append(values.subspan(batches_.size(), rest));
  }

  /// `intervals` has room for all parts. If they are `known`, it holds those of the full ones.
  Survey run(std::span<Interval> intervals, bool known, bool finds_scale) {
    intervals_ = intervals;
    Interval all;
    for (std::size_t i = 0; i < parts_; ++i) {
      if (!known || i == full_parts_ || ends_in_whole_number(intervals_[i])) {
        intervals_[i] = interval_within(part(i), limits_, filter_);
      }
      widen(all, intervals_[i]);
    }
    Survey survey;
    survey.may_hold_whole_numbers =
        known || filter_ != Filter::none || all.lowest <= -1 || all.highest >= 1;
    find_extreme(&Interval::lowest, all.lowest, survey.lowest);
    if (all.highest != all.lowest) find_extreme(&Interval::highest, all.highest, survey.highest);
    if (finds_scale) survey.scale = scale_within(all);
    return survey;
  }

 private:
  static void widen(Interval& interval, Interval other) {
    interval = {std::min(interval.lowest, other.lowest), std::max(interval.highest, other.highest)};
  }

  [[nodiscard]] ConstBytes part(std::size_t i) const {
    if (i == full_parts_) return last_batch_;
    const ConstBytes rest = batches_.subspan(i * part_bytes_);
    return rest.first(std::min(part_bytes_, rest.size()));
  }

  /// Raises `filter` only if a value that should be left out turns up at an end of the interval.
  static Interval interval_within(ConstBytes batches, Interval limits, Filter& filter) {
    if (filter == Filter::none) {
      const Interval found = interval_of<Filter::none, Word>(batches, limits);
      const bool within = found.lowest > limits.lowest && found.highest < limits.highest;
      if (within && !ends_in_whole_number(found)) return found;
      filter = Filter::beyond_limits;
    }
    if (filter == Filter::beyond_limits) {
      const Interval found = interval_of<Filter::beyond_limits, Word>(batches, limits);
      if (!ends_in_whole_number(found)) return found;
      filter = Filter::also_whole_numbers;
    }
    return interval_of<Filter::also_whole_numbers, Word>(batches, limits);
  }

  static bool ends_in_whole_number(Interval interval) {
    const auto counts = [](double end) { return end != 0 && venturi::is_kept_whole_number(end); };
    return sizeof(Word) == 8 && (counts(interval.lowest) || counts(interval.highest));
  }

  [[nodiscard]] double scale_within(Interval extremes) const {
    Interval rest;
    for (std::size_t i = 0; i < parts_; ++i) {
      Filter filter = std::max(filter_, Filter::beyond_limits);
      const bool holds_extreme =
          intervals_[i].lowest == extremes.lowest || intervals_[i].highest == extremes.highest;
      widen(rest, holds_extreme ? interval_within(part(i), extremes, filter) : intervals_[i]);
    }
    return std::max({0.0, -rest.lowest, rest.highest});
  }

  void find_extreme(double Interval::*end, double value, Extreme& extreme) const {
    // Zeros and subnormal numbers arrive exactly anyway.
    if (!std::isnormal(static_cast<Real<Word>>(value))) return;
    extreme.value = value;
    for (std::size_t i = 0; i < parts_ && !extreme.has_too_many_runs(); ++i) {
      if (intervals_[i].*end != value) continue;
      find_runs<Word>(part(i), std::min(i * part_bytes_, batches_.size()) / sizeof(Word), extreme);
    }
  }

  ConstBytes batches_;
  std::size_t part_bytes_;
  std::size_t full_parts_;
  std::size_t parts_;
  Interval limits_;
  Filter filter_ = Filter::none;
  /// The words after the last whole batch, as a part of their own.
  std::array<std::byte, batch_bytes> last_batch_;
  std::span<Interval> intervals_;
};

template <class Word>
Survey survey_words(ConstBytes values, double ceiling, bool finds_scale) {
  constexpr std::size_t most_parts = 16;
  constexpr std::size_t least_batches = 8;
  const std::size_t batches = (values.size() / batch_bytes + most_parts - 1) / most_parts;
  std::array<Interval, most_parts + 1> intervals;
  return Surveyor<Word>(values, std::max(batches, least_batches) * batch_bytes, ceiling)
      .run(intervals, false, finds_scale);
}

template <class Word>
Survey survey_tiles(ConstBytes values, std::span<Interval> intervals) {
  return Surveyor<Word>(values, tile_words * sizeof(Word), HUGE_VAL).run(intervals, true, false);
}

Survey survey_on_target(Element element, ConstBytes values, double ceiling, bool finds_scale) {
  return is_single(element) ? survey_words<std::uint32_t>(values, ceiling, finds_scale)
                            : survey_words<std::uint64_t>(values, ceiling, finds_scale);
}

Survey survey_tiles_on_target(Element element, ConstBytes values, std::span<Interval> intervals) {
  return is_single(element) ? survey_tiles<std::uint32_t>(values, intervals)
                            : survey_tiles<std::uint64_t>(values, intervals);
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace venturi {

HWY_EXPORT(survey_on_target);
HWY_EXPORT(survey_tiles_on_target);

namespace {

/// An extreme is a plateau, like a lake in terrain, if the value beside its first run is close.
Survey with_plateaus(Survey survey, Element element, ConstBytes values) {
  const std::size_t word_bytes = word_bytes_of(element);
  const double close = survey.highest.value / 4 - survey.lowest.value / 4;
  for (Extreme* extreme : {&survey.lowest, &survey.highest}) {
    const Run run = extreme->runs[0];
    const std::size_t beside = run.first() > 0 ? run.first() - 1 : run.end();
    if (beside >= values.size() / word_bytes) continue;
    const std::byte* word = &values[beside * word_bytes];
    const double value = is_single(element) ? load_as<float>(word) : load_as<double>(word);
    if (value != extreme->value && std::abs(value - extreme->value) < close)
      extreme->outlying_words = 0;
  }
  return survey;
}

}  // namespace

Survey survey_of(Element element, ConstBytes values, double ceiling, bool finds_scale) {
  if (!is_floating(element)) return {};
  return with_plateaus(
      HWY_DYNAMIC_DISPATCH(survey_on_target)(element, values, ceiling, finds_scale), element,
      values);
}

Survey survey_from_tiles(Element element, ConstBytes values, std::span<Interval> intervals) {
  return with_plateaus(HWY_DYNAMIC_DISPATCH(survey_tiles_on_target)(element, values, intervals),
                       element, values);
}

}  // namespace venturi
#endif
