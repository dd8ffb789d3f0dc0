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

bool has_band_for_each_rank(const Group& group) { return group.size() <= IdleNote::most_bands; }

int band_count(const Group& group) {
  return has_band_for_each_rank(group) ? group.size()
                                       : std::min(group.nodes(), IdleNote::most_bands);
}

int first_node_of_band(const Group& group, int band) {
  return static_cast<int>(divide_up(std::uint64_t(band) * group.nodes(), band_count(group)));
}

int band_of(const Group& group, int rank) {
  if (has_band_for_each_rank(group)) return rank;
  return static_cast<int>(std::int64_t(group.seat(rank).node) * band_count(group) / group.nodes());
}

/// Asks `keep` once for each band.
template <class Keep>
Group bands_that(const Group& group, Keep keep) {
  if (has_band_for_each_rank(group)) return group.subset(keep);
  std::vector<NodeRange> ranges;
  for (int band = 0; band < band_count(group); ++band) {
    if (!keep(band)) continue;
    const int first = first_node_of_band(group, band);
    if (ranges.empty() || ranges.back().first + ranges.back().count != first) {
      ranges.push_back({first, 0});
    }
    ranges.back().count += first_node_of_band(group, band + 1) - first;
  }
  return group.select(ranges);
}

}  // namespace

IdleNote::IdleNote(const Group& group)
    : group_(group), words_(2 * std::size_t(band_count(group))) {}

void IdleNote::add(int rank, IdleSegments idle) {
  const std::size_t band = band_of(group_, rank);
  words_[2 * band] |= static_cast<std::int64_t>(~idle.any());
  words_[2 * band + 1] |= static_cast<std::int64_t>(idle.finite_extreme);
}

std::vector<IdleSegments> IdleNote::by_band() const {
  std::vector<IdleSegments> bands;
  for (std::size_t band = 0; band < words_.size() / 2; ++band) {
    const auto idle = ~static_cast<std::uint64_t>(words_[2 * band]);
    const auto extreme = static_cast<std::uint64_t>(words_[2 * band + 1]);
    if (idle == 0) continue;
    bands.resize(words_.size() / 2);
    bands[band] = {idle & ~extreme, idle & extreme};
  }
  return bands;
}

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

std::vector<Part> split_by_contributors(const Group& group, std::span<const IdleSegments> by_band,
                                        std::uint64_t bytes, std::optional<int> sink) {
  // Bit i is set where some band's segment i differs in kind from the one before.
  std::uint64_t changes = 1;
  std::uint64_t nobody = ~std::uint64_t{0};
  for (const IdleSegments& band : by_band) {
    for (const std::uint64_t bits : {band.identity, band.finite_extreme}) {
      changes |= bits ^ (bits << 1);
    }
    nobody &= band.any();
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
    int kept = sink ? band_of(group, *sink) : -1;
    if (!sink && (nobody & bit) != 0) kept = 0;
    Idle others = Idle::none;
    Group contributors = bands_that(group, [&](int band) {
      if (band == kept || (by_band[band].any() & bit) == 0) return true;
      const bool identity = (by_band[band].identity & bit) != 0;
      others = std::max(others, identity ? Idle::identity : Idle::finite_extreme);
      return false;
    });
    parts.push_back({segment, std::move(contributors), others});
  }
  return parts;
}

}  // namespace venturi
