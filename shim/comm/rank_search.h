// Finds where a group's ranks are in the job, in time that grows with the job and not its square.
//
// Open MPI translates a rank by comparing it with each rank of the other group. But most groups
// keep the job's order or step through it evenly, so we guess each place, and let MPI search around
// that.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace venturi {

/// `search(rank, first, count)` gives the rank's place in the job, if it is among the `count` from
/// `first`. Nothing if a large group is so shuffled that the search would take too long.
template <class Search>
std::optional<std::vector<int>> find_job_ranks(int ranks, int job_ranks, Search search) {
  std::int64_t comparisons_left = (std::int64_t{1} << 24) + 256 * std::int64_t{job_ranks};
  std::vector<int> found;
  found.reserve(ranks);
  std::int64_t last = -1;
  std::int64_t step = 1;
  for (int rank = 0; rank < ranks; ++rank) {
    const std::int64_t guess = std::clamp<std::int64_t>(last + step, 0, job_ranks - 1);
    std::optional<int> place;
    for (std::int64_t radius = 0; !place; radius = 4 * radius + 4) {
      const std::int64_t first = std::max<std::int64_t>(guess - radius, 0);
      const std::int64_t count = std::min<std::int64_t>(guess + radius + 1, job_ranks) - first;
      comparisons_left -= count;
      if (comparisons_left < 0) return std::nullopt;
      place = search(rank, int(first), int(count));
    }
    step = *place - last;
    last = found.emplace_back(*place);
  }
  return found;
}

}  // namespace venturi
