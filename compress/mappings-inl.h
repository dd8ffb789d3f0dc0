// Words to codes and back, one class for each `Mapping`. Every floating operation here is a single
// IEEE operation, so all targets agree.
#if defined(VENTURI_MAPPINGS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_MAPPINGS_INL_H
#undef VENTURI_MAPPINGS_INL_H
#else
#define VENTURI_MAPPINGS_INL_H
#endif

#include "compress/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

template <class Word>
struct Coded {
  Words<Word> codes;
  /// False for an escape, whose code means nothing.
  Mask<Word> fits;
};

template <class Word>
HWY_INLINE Mask<Word> is_normal(Reals<Word> size) {
  const auto smallest = hn::Set(RealTag<Word>(), std::numeric_limits<Real<Word>>::min());
  return hn::RebindMask(Tag<Word>(), hn::Ge(size, smallest));
}

/// The values between a tolerance's floor and ceiling that are also below `reach` in magnitude.
/// Where the tolerance has neither, `Limited` may be false, which saves a comparison.
template <class Word, bool Limited = true>
class Movable {
 public:
  Movable(const Tolerance& tolerance, double reach)
      : floor_(hn::Set(real, static_cast<Real<Word>>(std::max(tolerance.floor, -reach)))),
        ceiling_(hn::Set(real, static_cast<Real<Word>>(std::min(tolerance.ceiling, reach)))) {}

  [[nodiscard]] HWY_INLINE Mask<Word> contains(Reals<Word> values) const {
    if constexpr (!Limited) return hn::RebindMask(Tag<Word>(), hn::Lt(hn::Abs(values), ceiling_));
    return hn::RebindMask(Tag<Word>(), hn::And(hn::Gt(values, floor_), hn::Lt(values, ceiling_)));
  }
  /// It contains all values of a smaller magnitude.
  [[nodiscard]] HWY_INLINE Reals<Word> radius() const { return hn::Min(hn::Neg(floor_), ceiling_); }

 private:
  static constexpr RealTag<Word> real{};

  Reals<Word> floor_;
  Reals<Word> ceiling_;
};

/// Adding 1.5 * 2^mantissa_bits rounds to an integer and leaves it in the low bits. The sum's bits
/// are the code, which spares both conversions.
template <class W, bool Limited = true>
class AbsoluteMapping {
 public:
  using Word = W;
  static constexpr Real<Word> rounder = Word{3} << (mantissa_bits<Word> - 1);
  static constexpr Word code_of_zero = std::bit_cast<Word>(rounder);

  explicit AbsoluteMapping(const Packing& packing)
      : step_(hn::Set(real, static_cast<Real<Word>>(packing.step))),
        per_step_(hn::Set(real, 1 / static_cast<Real<Word>>(packing.step))),
        tolerance_(hn::Set(real, static_cast<Real<Word>>(packing.tolerance.absolute))),
        movable_(packing.tolerance, std::numeric_limits<double>::infinity()),
        exact_(packing.exact),
        keeps_whole_numbers_(packing.tolerance.keeps_whole_numbers) {
    // Beyond half a step, a code errs only by the two roundings in dividing by the step.
    const double slack = exact_ ? 0 : packing.tolerance.absolute - packing.step / 2;
    const double limit = slack * static_cast<double>(Word{1} << (mantissa_bits<Word> - 1));
    safe_limit_ = hn::Min(hn::Set(real, static_cast<Real<Word>>(limit)), movable_.radius());
  }

  [[nodiscard]] bool whole_numbers_need_care() const { return keeps_whole_numbers_; }
  /// Zero and normal numbers below this magnitude have codes, unless they need that care.
  [[nodiscard]] HWY_INLINE Reals<Word> safe_limit() const { return safe_limit_; }
  [[nodiscard]] HWY_INLINE Words<Word> code_of_safe(Reals<Word> values) const {
    return hn::BitCast(tag, hn::Add(hn::Mul(values, per_step_), hn::Set(real, rounder)));
  }

  [[nodiscard]] HWY_INLINE Coded<Word> encode(Words<Word> words) const {
    const auto values = hn::BitCast(real, words);
    const auto normal = hn::RebindMask(real, is_normal<Word>(hn::Abs(values)));
    // Some processors are very slow to multiply subnormal numbers.
    const auto factors = hn::IfThenElseZero(normal, values);
    // The mask spoils the code of a value far out of range, which then fails the check.
    const auto codes = hn::And(code_of_safe(factors), splat(code_mask));
    const auto restored = decode(codes);
    if (exact_) return {codes, hn::Eq(restored, words)};
    // Two numbers this close subtract exactly, so the error is the true one.
    const auto error = hn::Abs(hn::Sub(hn::BitCast(real, restored), values));
    const auto allowed =
        sizeof(Word) == 8 && keeps_whole_numbers_
            ? hn::IfThenZeroElse(is_kept_whole_number<Word>(hn::Abs(factors)), tolerance_)
            : hn::IfThenElseZero(normal, tolerance_);
    const auto close = hn::RebindMask(tag, hn::Le(error, allowed));
    return {codes, Limited ? hn::And(movable_.contains(values), close) : close};
  }

  [[nodiscard]] HWY_INLINE Words<Word> decode(Words<Word> codes) const {
    const auto steps = hn::Sub(hn::BitCast(real, codes), hn::Set(real, rounder));
    return hn::BitCast(tag, hn::Mul(steps, step_));
  }

 private:
  static constexpr Tag<Word> tag{};
  static constexpr RealTag<Word> real{};
  static constexpr Word code_mask = code_of_zero | ((Word{1} << mantissa_bits<Word>)-1);

  Reals<Word> step_;
  Reals<Word> per_step_;
  Reals<Word> tolerance_;
  Reals<Word> safe_limit_;
  Movable<Word, Limited> movable_;
  bool exact_;
  bool keeps_whole_numbers_;
};

/// Adding 1.5 * 2^mantissa_bits steps rounds to the nearest step, so no error needs checking.
template <class W, bool Limited = true>
class FixedPointMapping {
 public:
  using Word = W;
  static constexpr Word code_of_zero = 0;

  explicit FixedPointMapping(const Packing& packing)
      : rounder_(hn::Set(real, static_cast<Real<Word>>(3 * reach_of(packing)))),
        movable_(packing.tolerance, reach_of(packing)),
        exact_(packing.exact),
        // A finer grid has all whole numbers on it.
        keeps_whole_numbers_(packing.tolerance.keeps_whole_numbers && packing.step > 1) {}

  [[nodiscard]] bool whole_numbers_need_care() const { return keeps_whole_numbers_; }
  /// Zero and normal numbers below this magnitude have codes, unless they need that care.
  [[nodiscard]] HWY_INLINE Reals<Word> safe_limit() const {
    return exact_ ? hn::Zero(real) : movable_.radius();
  }
  [[nodiscard]] HWY_INLINE Words<Word> code_of_safe(Reals<Word> values) const {
    return hn::Sub(hn::BitCast(tag, hn::Add(values, rounder_)), hn::BitCast(tag, rounder_));
  }

  [[nodiscard]] HWY_INLINE Coded<Word> encode(Words<Word> words) const {
    const auto values = hn::BitCast(real, words);
    const auto size = hn::Abs(values);
    const auto codes = code_of_safe(values);
    const auto restored = hn::Sub(hn::Add(values, rounder_), rounder_);
    const auto in_reach = movable_.contains(values);
    if (exact_) return {codes, hn::And(in_reach, hn::Eq(hn::BitCast(tag, restored), words))};
    auto may_move = is_normal<Word>(size);
    if (sizeof(Word) == 8 && keeps_whole_numbers_) {
      may_move = hn::AndNot(hn::RebindMask(tag, is_kept_whole_number<Word>(size)), may_move);
    }
    const auto stays = hn::RebindMask(tag, hn::Eq(restored, values));
    return {codes, hn::And(in_reach, hn::Or(may_move, stays))};
  }

  [[nodiscard]] HWY_INLINE Words<Word> decode(Words<Word> codes) const {
    const auto rounded = hn::BitCast(real, hn::Add(codes, hn::BitCast(tag, rounder_)));
    return hn::BitCast(tag, hn::Sub(rounded, rounder_));
  }

 private:
  static constexpr Tag<Word> tag{};
  static constexpr RealTag<Word> real{};

  static double reach_of(const Packing& packing) {
    return packing.step * static_cast<double>(Word{1} << (mantissa_bits<Word> - 1));
  }

  Reals<Word> rounder_;
  Movable<Word, Limited> movable_;
  bool exact_;
  bool keeps_whole_numbers_;
};

/// What the two mappings that code a sign and a magnitude have in common.
template <class Word>
class SignAndMagnitude {
 public:
  static constexpr Word code_of_zero = 0;

  explicit SignAndMagnitude(const Packing& packing)
      : fill_(splat(static_cast<Word>(packing.fill.value_or(0)))),
        has_fill_(packing.fill.has_value()),
        sign_last_(packing.sign_last) {}

 protected:
  [[nodiscard]] HWY_INLINE static Words<Word> magnitude_of(Words<Word> words) {
    return hn::AndNot(splat(sign_bit<Word>), words);
  }
  [[nodiscard]] HWY_INLINE static Words<Word> with_sign_of(Words<Word> words,
                                                           Words<Word> magnitude) {
    return hn::Or(magnitude, hn::And(words, splat(sign_bit<Word>)));
  }
  [[nodiscard]] HWY_INLINE Coded<Word> join(Words<Word> words, Words<Word> magnitude,
                                            Mask<Word> fits) const {
    const auto codes = sign_last_ ? hn::Or(hn::Add(magnitude, magnitude),
                                           hn::ShiftRight<word_bits<Word> - 1>(words))
                                  : with_sign_of(words, magnitude);
    return {codes, has_fill_ ? hn::AndNot(hn::Eq(words, fill_), fits) : fits};
  }
  [[nodiscard]] HWY_INLINE Words<Word> sign_first(Words<Word> codes) const {
    return sign_last_ ? hn::RotateRight<1>(codes) : codes;
  }

 private:
  Words<Word> fill_;
  bool has_fill_;
  bool sign_last_;
};

template <class W>
class VerbatimMapping : public SignAndMagnitude<W> {
 public:
  using Word = W;

  explicit VerbatimMapping(const Packing& packing)
      : SignAndMagnitude<Word>(packing),
        dropped_mask_(splat<Word>((Word{1} << packing.dropped_bits) - 1)),
        dropped_bits_(packing.dropped_bits) {}

  [[nodiscard]] HWY_INLINE Coded<Word> encode(Words<Word> words) const {
    return this->join(words, hn::ShiftRightSame(this->magnitude_of(words), dropped_bits_),
                      hn::Eq(hn::And(words, dropped_mask_), splat<Word>(0)));
  }

  [[nodiscard]] HWY_INLINE Words<Word> decode(Words<Word> codes) const {
    const auto plain = this->sign_first(codes);
    return this->with_sign_of(plain, hn::ShiftLeftSame(plain, dropped_bits_));
  }

 private:
  Words<Word> dropped_mask_;
  int dropped_bits_;
};

/// Below the knee, a magnitude's code is its rounded bits. At the knee these are `step` apart, and
/// from there the codes go on in steps, up to the ceiling where the type itself gets that coarse.
/// Zeros and subnormal numbers are escapes.
///
/// `Plain` is a faster encoder for a lossy relative bound alone. Its knee is so high that it makes
/// escapes from there on.
template <class W, bool Plain = false>
class RelativeMapping : public SignAndMagnitude<W> {
 public:
  using Word = W;

  explicit RelativeMapping(const Packing& packing)
      : SignAndMagnitude<Word>(packing),
        movable_(packing.tolerance, Plain ? knee_of(packing) : ceiling_of(packing)),
        dropped_bits_(packing.dropped_bits),
        exact_(packing.exact) {
    const Real<Word> ceiling = ceiling_of(packing);
    const Real<Word> knee = knee_of(packing);
    const Word knee_code = std::bit_cast<Word>(knee) >> dropped_bits_;
    ceiling_ = hn::Set(real, ceiling);
    knee_ = hn::Set(real, knee);
    knee_code_ = splat(knee_code);
    step_offset_ = splat<Word>(std::bit_cast<Word>(knee + ceiling) - knee_code);
    whole_up_to_ = hn::Set(
        real, packing.tolerance.keeps_whole_numbers
                  ? static_cast<Real<Word>>(Word{2} << (mantissa_bits<Word> - dropped_bits_))
                  : std::numeric_limits<Real<Word>>::infinity());
    half_ = splat<Word>(Word{1} << dropped_bits_ >> 1);
  }

  [[nodiscard]] HWY_INLINE Coded<Word> encode(Words<Word> words) const {
    const auto bits = this->magnitude_of(words);
    const auto size = hn::BitCast(real, bits);
    auto magnitude = hn::ShiftRightSame(hn::Add(bits, half_), dropped_bits_);
    if constexpr (!Plain) {
      magnitude = hn::IfThenElse(hn::RebindMask(tag, hn::Lt(size, knee_)), magnitude,
                                 hn::Sub(hn::BitCast(tag, hn::Add(size, ceiling_)), step_offset_));
    }
    auto fits = hn::And(is_normal<Word>(size), movable_.contains(hn::BitCast(real, words)));
    if (!Plain && exact_) {
      fits = hn::And(fits, hn::Eq(restore(magnitude), bits));
    } else if (sizeof(Word) == 8 && !hn::AllFalse(real, hn::Gt(size, whole_up_to_))) {
      const auto whole = hn::And(fits, hn::RebindMask(tag, is_kept_whole_number<Word>(size)));
      if (!hn::AllFalse(tag, whole)) [[unlikely]] {
        fits = hn::AndNot(hn::AndNot(hn::Eq(restore(magnitude), bits), whole), fits);
      }
    }
    return this->join(words, magnitude, fits);
  }

  [[nodiscard]] HWY_INLINE Words<Word> decode(Words<Word> codes) const {
    const auto plain = this->sign_first(codes);
    return this->with_sign_of(plain, restore(this->magnitude_of(plain)));
  }

 private:
  static constexpr Tag<Word> tag{};
  static constexpr RealTag<Word> real{};

  static Real<Word> ceiling_of(const Packing& packing) {
    return static_cast<Real<Word>>(packing.step) *
           static_cast<Real<Word>>(Word{1} << mantissa_bits<Word>);
  }

  static Real<Word> knee_of(const Packing& packing) {
    return ceiling_of(packing) / static_cast<Real<Word>>(Word{1} << packing.dropped_bits);
  }

  [[nodiscard]] HWY_INLINE Words<Word> restore(Words<Word> magnitude) const {
    const hn::RebindToSigned<Tag<Word>> integer;
    const auto below = hn::Lt(hn::BitCast(integer, magnitude), hn::BitCast(integer, knee_code_));
    // Lanes below the knee could be subnormal here, which some processors are slow at.
    const auto raised =
        hn::IfThenZeroElse(hn::RebindMask(tag, below), hn::Add(magnitude, step_offset_));
    return hn::IfThenElse(hn::RebindMask(tag, below), hn::ShiftLeftSame(magnitude, dropped_bits_),
                          hn::BitCast(tag, hn::Sub(hn::BitCast(real, raised), ceiling_)));
  }

  Movable<Word> movable_;
  Reals<Word> ceiling_;
  Reals<Word> knee_;
  Words<Word> knee_code_;
  Words<Word> step_offset_;
  Words<Word> half_;
  /// Up to here, whole numbers need no care: they have all their bits in their codes.
  Reals<Word> whole_up_to_;
  int dropped_bits_;
  bool exact_;
};

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
