#include "compress/lossless.h"

#include <algorithm>

#include "compress/element.h"
#include "compress/workspace.h"

namespace venturi {
namespace {

// lz4 is several times slower than packing, so it must beat it by this factor,
constexpr double lz4_handicap = 0.75;
// and leave at most this share where packing gains little,
constexpr double largest_lz4_share = 0.9;
// and has no chance to make up for its time where packing leaves less than this.
constexpr double share_beyond_lz4 = 0.125;

// A chunk may have many columns, and each has its own contest.
constexpr std::size_t column_sample_bytes = 1024;

class Contest {
 public:
  Contest(ConstBytes data, Workspace::Memory& memory, std::size_t sample_bytes = max_sample_bytes)
      : sample_(take_sample(data, Bytes(memory.sample).first(sample_bytes))), memory_(memory) {}

  void enter(const LosslessMethod& method, double to_beat = 1) {
    const double share = share_of(method, sample_, to_beat);
    if (share < best_.share) {
      best_.method = method;
      best_.share = share;
    }
  }

  void enter_packings(Element element) {
    const Packing plain{.word_bytes = word_bytes_of(element), .stride = words_per_element(element)};
    const Traits traits = is_floating(element) ? traits_of(sample_, plain.word_bytes)
                                               : Traits{.fill = fill_of(sample_, plain.word_bytes)};
    Packing verbatim = plain;
    if (is_floating(element)) {
      verbatim.dropped_bits = traits.unused_bits;
      verbatim.sign_last = traits.mixed_signs;
      // A zero is far from all other exponents, and would widen its whole group.
      verbatim.fill = 0;
    }
    if (traits.fill && traits.fill != verbatim.fill) {
      Packing filled = verbatim;
      filled.fill = traits.fill;
      enter(filled);
    }
    if (traits.step) {
      Packing multiples = plain;
      multiples.mapping = Mapping::fixed_point;
      multiples.step = *traits.step;
      enter(multiples);
    }
    enter(verbatim);
  }

  void enter_lz4(Element element) {
    if (best_.share < share_beyond_lz4) return;
    const double to_beat =
        best_.share < largest_useful_share ? best_.share * lz4_handicap : largest_lz4_share;
    enter_shuffle({}, to_beat);
    if (word_bytes_of(element) > 1) enter_shuffle({word_bytes_of(element)}, to_beat);
  }

  [[nodiscard]] const LosslessPlan& best() const { return best_; }

 private:
  /// One if the frame is no smaller than `to_beat`.
  double share_of(const LosslessMethod& method, ConstBytes sample, double to_beat) {
    const auto size = static_cast<double>(sample.size());
    const auto limit = static_cast<std::size_t>(size * std::min(to_beat, best_.share));
    const Bytes frame = Bytes(memory_.sample_frame).first(limit + frame_slack_bytes);
    const std::size_t bytes = encode_lossless(method, sample, frame, memory_);
    return bytes == 0 ? 1 : static_cast<double>(bytes) / size;
  }

  void enter_shuffle(Shuffle by, double to_beat) {
    // On data that packs, a full trial of lz4 would take as long as packing a small chunk.
    const bool packs =
        std::holds_alternative<Packing>(best_.method) && best_.share < largest_useful_share;
    if (packs && share_of(by, sample_.first(sample_.size() / 4), to_beat) == 1) return;
    enter(by, to_beat);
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

std::optional<Packing> plan_column(Element element, const std::optional<Packing>& grid,
                                   ConstBytes column, Workspace::Memory& memory) {
  Contest contest(column, memory, column_sample_bytes);
  if (grid) contest.enter(*grid);
  if (word_bytes_of(element) >= 4) {
    contest.enter_packings(element);
  } else {
    contest.enter_packings(Element::int32);
    // The upper half of a double packs like a float.
    if (element == Element::bytes) contest.enter_packings(Element::f32);
  }
  if (contest.best().share == 1) return std::nullopt;
  return std::get<Packing>(contest.best().method);
}

double least_expected_share(const Packing& packing, ConstBytes data, Workspace::Memory& memory) {
  // The joins between a sample's windows cost smooth data much, and one stretch has none.
  const ConstBytes rest = data.subspan(data.size() / 2 / packing.word_bytes * packing.word_bytes);
  double least = 1;
  for (const ConstBytes part : {data, rest.first(std::min(rest.size(), max_sample_bytes / 2))}) {
    Contest contest(part, memory);
    contest.enter(packing);
    least = std::min(least, contest.best().share);
  }
  return least;
}

std::size_t encode_lossless(const LosslessMethod& method, ConstBytes chunk, Bytes frame,
                            Workspace::Memory& memory) {
  if (const auto* packing = std::get_if<Packing>(&method)) {
    return encode_packed(*packing, chunk, frame, memory);
  }
  return encode_lz4(std::get<Shuffle>(method), chunk, frame, memory);
}

}  // namespace venturi
