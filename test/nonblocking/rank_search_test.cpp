// Finding a group's ranks in the job, with the comparisons that Open MPI would make counted.
#include "shim/comm/rank_search.h"

#include <numeric>
#include <random>

#include "test/catch.h"

namespace venturi {
namespace {

constexpr int job_ranks = 100'000;

struct Searched {
  std::optional<std::vector<int>> found;
  std::int64_t comparisons = 0;
};

Searched search_for(const std::vector<int>& group, int in_job = job_ranks) {
  Searched result;
  result.found = find_job_ranks(int(group.size()), in_job, [&](int rank, int first, int count) {
    result.comparisons += count;
    const bool is_there = group[rank] >= first && group[rank] < first + count;
    return is_there ? std::optional(group[rank]) : std::nullopt;
  });
  return result;
}

std::vector<int> shuffled(int ranks) {
  std::vector<int> group(ranks);
  std::iota(group.begin(), group.end(), 0);
  std::shuffle(group.begin(), group.end(), std::mt19937(1));
  return group;
}

TEST_CASE("A group in the job's order, or in reverse, is found in linear time") {
  std::vector<int> any_half = shuffled(job_ranks);
  any_half.resize(job_ranks / 2);
  std::ranges::sort(any_half);
  std::vector<int> column;
  for (int rank = 17; rank < job_ranks; rank += 128) column.push_back(rank);
  for (std::vector<int> group : {any_half, column, {job_ranks - 1}}) {
    for (int direction = 0; direction < 2; ++direction) {
      const Searched searched = search_for(group);
      REQUIRE((searched.found == group));
      REQUIRE(searched.comparisons < 10 * job_ranks);
      std::ranges::reverse(group);
    }
  }
}

TEST_CASE("A shuffled group is found in a small job, and soon given up in a large one") {
  REQUIRE((search_for(shuffled(2048), 2048).found == shuffled(2048)));
  const Searched large = search_for(shuffled(job_ranks));
  REQUIRE((!large.found && large.comparisons < 500 * job_ranks));
}

}  // namespace
}  // namespace venturi
