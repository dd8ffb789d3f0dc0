#include "compress/lossless.h"

#include "compress/element.h"
#include "compress/workspace.h"

namespace venturi {
namespace {

// lz4 is several times slower than packing, so it must beat it by this factor,
constexpr double lz4_handicap = 0.75;
// and has no chance to make up for its time where packing leaves less than this.
constexpr double share_beyond_lz4 = 0.125;

class Contest {
 public:
  Contest(ConstBytes data, Workspace::Memory& memory)
      : sample_(take_sample(data, memory.sample)), memory_(memory) {}

  void enter_packings(Element element) {
    const Packing plain{.word_bytes = word_bytes_of(element), .stride = words_per_element(element)};
    const Traits traits = traits_of(sample_, plain.word_bytes);
    Packing verbatim = plain;
    if (is_floating(element)) {
      verbatim.dropped_bits = traits.unused_bits;
      verbatim.sign_last = traits.mixed_signs;
    }
    // First, to win a tie: what the sample missed is then an escape, or a code among few.
    if (traits.fill) {
      Packing filled = verbatim;
      filled.fill = traits.fill;
      enter(filled);
    }
    if (is_floating(element) && traits.step) {
      Packing multiples = plain;
      multiples.mapping = Mapping::absolute;
      multiples.step = *traits.step;
      enter(multiples);
    } else {
      enter(verbatim);
    }
  }

  void enter_lz4(Element element) {
    if (best_.share < share_beyond_lz4) return;
    const double to_beat = best_.share < largest_useful_share ? best_.share * lz4_handicap : 1;
    enter(Shuffle{}, to_beat);
    if (word_bytes_of(element) > 1) enter(Shuffle{word_bytes_of(element)}, to_beat);
  }

  [[nodiscard]] const LosslessPlan& best() const { return best_; }

 private:
  void enter(const LosslessMethod& method, double to_beat = 1) {
    const Bytes frame = Bytes(memory_.sample_frame).first(sample_.size() + frame_slack_bytes);
    const std::size_t bytes = encode_lossless(method, sample_, frame, memory_);
    if (bytes == 0) return;
    const double share = static_cast<double>(bytes) / static_cast<double>(sample_.size());
    if (share < to_beat && share < best_.share) {
      best_.method = method;
      best_.share = share;
    }
  }

  ConstBytes sample_;
  Workspace::Memory& memory_;
  LosslessPlan best_;
};

}  // namespace

LosslessPlan plan_lossless(Codec codec, Element element, ConstBytes data,
                           Workspace::Memory& memory) {
  Contest contest(data, memory);
  if (codec != Codec::lz4) {
    if (word_bytes_of(element) >= 4) {
      contest.enter_packings(element);
    } else {
      // Programs often send arrays of numbers as plain bytes.
      contest.enter_packings(Element::int32);
      contest.enter_packings(Element::f64);
    }
  }
  contest.enter_lz4(element);
  return contest.best();
}

std::size_t encode_lossless(const LosslessMethod& method, ConstBytes chunk, Bytes frame,
                            Workspace::Memory& memory) {
  if (const auto* packing = std::get_if<Packing>(&method)) {
    return encode_packed(*packing, chunk, frame, memory);
  }
  return encode_lz4(std::get<Shuffle>(method), chunk, frame, memory);
}

}  // namespace venturi
