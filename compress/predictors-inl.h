// Chooses a tile's second stage from a few of its groups.
#if defined(VENTURI_PREDICTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_PREDICTORS_INL_H
#undef VENTURI_PREDICTORS_INL_H
#else
#define VENTURI_PREDICTORS_INL_H
#endif

#include "compress/exponents-inl.h"

#if HWY_TARGET == HWY_AVX2
HWY_PUSH_ATTRIBUTES(HWY_TARGET_STR ",lzcnt")
#else
HWY_BEFORE_NAMESPACE();
#endif
namespace venturi::HWY_NAMESPACE {

/// What each code is stored as a difference from. The first three are their own strides.
enum class Predictor : std::uint8_t { zero, previous, second_previous, least_exponent };

/// In the order of `Predictor`.
template <class Word>
inline constexpr std::array packers{pack_deltas<Word, 0>, pack_deltas<Word, 1>,
                                    pack_deltas<Word, 2>, pack_exponents<Word>};
template <class Word>
inline constexpr std::array unpackers{unpack_deltas<Word, 0>, unpack_deltas<Word, 1>,
                                      unpack_deltas<Word, 2>, unpack_exponents<Word>};

/// The tiles before count too, each half as much as the next, which steadies the choice.
template <class Word>
class PredictorChoice {
 public:
  /// `usual_stride` wins a tie.
  PredictorChoice(Word origin, std::size_t usual_stride)
      : origin_(origin), usual_stride_(usual_stride) {}

  /// Reads the two codes before `codes` too.
  HWY_NOINLINE Predictor next(const Word* codes, std::size_t blocks) {
    // Odd, lest all groups meet the same column of a matrix.
    const std::size_t distance = (2 * blocks / most_groups | 1) * group_words;
    const std::size_t count = blocks * block_words;

    std::array<unsigned, 4> bits{};
    unsigned groups = 0;
    for (std::size_t at = 0; at < count; at += distance, ++groups) {
      std::array<Word, 2 + std::max<std::size_t>(lanes<Word>, 2)> spreads;
      const auto of_pairs = spread_of<Word>(deltas_of<2>(codes + at, origin_));
      or_lanes<Word>(spread_of<Word>(deltas_of<0>(codes + at, origin_)),
                     spread_of<Word>(deltas_of<1>(codes + at, origin_)), &spreads[0]);
      or_lanes<Word>(of_pairs, of_pairs, &spreads[2]);
      for (std::size_t stride = 0; stride < 3; ++stride) bits[stride] += width_of(spreads[stride]);
    }
    bits[3] = groups * word_bits<Word>;
    if (std::min({bits[0], bits[1], bits[2]}) > groups * trailing_bits<Word>) {
      // Its notes take half a bit more for each code.
      bits[3] = groups / 2;
      for (std::size_t at = 0; at < count; at += distance) {
        bits[3] += exponent_note_of(codes + at).template width<Word>();
      }
    }

    for (std::size_t i = 0; i < costs_.size(); ++i) costs_[i] = costs_[i] / 2 + 16 * bits[i];
    // Plain codes decode fastest, and are best beside the runs of zeros that a sample may miss.
    costs_[0] -= std::min(costs_[0], 2 * groups);
    std::size_t best = usual_stride_;
    for (const std::size_t i : {1, 2, 0, 3}) best = costs_[i] < costs_[best] ? i : best;
    return static_cast<Predictor>(best);
  }

 private:
  static constexpr std::size_t most_groups = 8;

  Word origin_;
  std::size_t usual_stride_;
  /// By `Predictor`, in sixteenths of a bit.
  std::array<unsigned, 4> costs_{};
};

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
