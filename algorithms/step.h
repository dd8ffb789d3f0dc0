// One rank's part in one flow.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "algorithms/blocks.h"

namespace venturi {

/// What the ranks left out of a reduction hold. Where they differ, the later member stands for all.
enum class Idle : std::uint8_t { none, identity, finite_extreme };

enum class Coding : std::uint8_t {
  /// Frames pass on untouched, and plain values stay plain.
  none,
  /// The one encoding that may lose what the bound allows.
  first,
  /// Values that were rounded before: nothing more may be lost.
  again,
};

/// The ranges of a stream that a step joins, or fills, in this order.
struct Pieces {
  void add(ByteRange range) {
    if (range.bytes == 0) return;
    if (!ranges.empty() && ranges.back().end() == range.offset) {
      ranges.back().bytes += range.bytes;
    } else {
      ranges.push_back(range);
    }
  }

  [[nodiscard]] std::uint64_t bytes() const {
    std::uint64_t sum = 0;
    for (const ByteRange range : ranges) sum += range.bytes;
    return sum;
  }

  std::vector<ByteRange> ranges;
  /// They lie in the staging area, and not in the user's buffer.
  bool staged = false;
};

/// Takes its values from all its sources, reduced if there are several, and gives them to all its
/// targets. Near ranks are on this node and exchange plain values; far ranks exchange frames. The
/// output and the near targets get exactly what the far targets will decode.
struct Step {
  std::uint64_t bytes = 0;
  /// Offset in the stream that this rank sends or, with `rereads_output`, that it receives.
  std::optional<std::uint64_t> input;
  bool rereads_output = false;
  std::vector<int> from_near;
  /// In a reduction, `from_near` gives partial results, or `to_near` gets one.
  bool partials_from_near = false;
  bool partial_to_near = false;
  std::vector<int> from_far;
  /// Also reduce, once, what the ranks that were left out hold.
  Idle idle = Idle::none;

  Coding coding = Coding::none;
  /// The bound of a sum is cut into so many shares. A partial result may spend one. The result
  /// of an Allreduce may spend all that are left, which is at least half of them.
  int bound_shares = 1;

  /// Offset in the stream that this rank receives.
  std::optional<std::uint64_t> output;
  std::vector<int> to_near;
  std::vector<int> to_far;

  /// Where there are any, `input` and `output` count within them.
  Pieces input_pieces;
  Pieces output_pieces;

  [[nodiscard]] std::size_t arrivals() const { return from_near.size() + from_far.size(); }
  [[nodiscard]] bool relays_frame() const {
    return from_far.size() == 1 && from_near.empty() && !input && coding == Coding::none;
  }
};

}  // namespace venturi
