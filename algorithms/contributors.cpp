#include "algorithms/contributors.h"

#include <algorithm>
#include <cstring>

namespace venturi {
namespace {

int segment_count(std::uint64_t bytes) {
  // Below this a segment's messages would cost more than its payload.
  constexpr std::uint64_t smallest_segment = 16 << 10;
  return static_cast<int>(std::clamp<std::uint64_t>(bytes / smallest_segment, 1, 64));
}

bool holds_only(ConstBytes data, const Pattern& pattern) {
  const std::size_t head = std::min(data.size(), pattern.size());
  // Data that starts with the pattern and equals itself shifted by its length is all pattern.
  return std::memcmp(data.data(), pattern.data(), head) == 0 &&
         std::memcmp(data.data(), data.data() + head, data.size() - head) == 0;
}

}  // namespace

IdleSegments find_idle(ConstBytes vector, Op op, Scalar scalar) {
  const auto identity = idle_pattern(op, scalar, Idle::identity);
  const auto extreme = idle_pattern(op, scalar, Idle::finite_extreme);
  const int segments = segment_count(vector.size());
  IdleSegments idle;
  for (int i = 0; i < segments; ++i) {
    const ByteRange range = ByteRange{0, vector.size()}.slice(i, segments);
    const ConstBytes segment = vector.subspan(range.offset, range.bytes);
    if (identity && holds_only(segment, *identity)) {
      idle.identity |= std::uint64_t{1} << i;
    } else if (extreme && holds_only(segment, *extreme)) {
      idle.finite_extreme |= std::uint64_t{1} << i;
    }
  }
  return idle;
}

std::vector<Part> split_by_contributors(const Group& group, std::span<const IdleSegments> by_rank,
                                        std::uint64_t bytes, std::optional<int> sink) {
  // Bit i is set where some rank's segment i differs in kind from the one before.
  std::uint64_t changes = 1;
  std::uint64_t nobody = ~std::uint64_t{0};
  for (const int rank : group.ranks()) {
    for (const std::uint64_t bits : {by_rank[rank].identity, by_rank[rank].finite_extreme}) {
      changes |= bits ^ (bits << 1);
    }
    nobody &= by_rank[rank].any();
  }

  std::vector<Part> parts;
  const int segments = segment_count(bytes);
  for (int i = 0; i < segments; ++i) {
    const std::uint64_t bit = std::uint64_t{1} << i;
    const ByteRange segment = ByteRange{0, bytes}.slice(i, segments);
    if ((changes & bit) == 0) {
      parts.back().range.bytes += segment.bytes;
      continue;
    }
    const int kept = sink.value_or((nobody & bit) != 0 ? group.ranks().front() : -1);
    Idle others = Idle::none;
    Group contributors = group.subset([&](int rank) {
      if (rank == kept || (by_rank[rank].any() & bit) == 0) return true;
      const bool identity = (by_rank[rank].identity & bit) != 0;
      others = std::max(others, identity ? Idle::identity : Idle::finite_extreme);
      return false;
    });
    parts.push_back({segment, std::move(contributors), others});
  }
  return parts;
}

}  // namespace venturi
