#include "tools/bench/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "tools/described_call.h"

namespace venturi::bench {
namespace {

void validate(const Case& c, int ranks) {
  const auto require = [](bool holds, const std::string& otherwise) {
    if (!holds) throw std::runtime_error(otherwise);
  };
  require(c.size / width(c.type) <= INT_MAX, "the size is more than 2^31 - 1 elements");
  const int roots = c.groups ? c.groups->first : ranks;
  require(c.root < roots, fmt::format("root {} is not among the {} ranks", c.root, roots));
  const int senders = c.groups ? c.groups->second : ranks;
  require(c.contributors.value_or(0) <= senders,
          fmt::format("only {} ranks can contribute", senders));
  require(!is_reduction(c.collective) || !is_floating(c.type) || c.op <= Op::max,
          fmt::format("{} is not defined for {}", name(c.op), name(c.type)));
  require(c.type != Type::f32 || c.scale <= std::numeric_limits<float>::max(),
          "the scale is too large for float");
  if (!c.groups) return;
  require(c.groups->first == ranks - c.groups->second,
          fmt::format("the groups must add up to the job's {} ranks", ranks));
  require(has_inter_schedule(c.collective),
          fmt::format("Venturi leaves {} between groups to native MPI", name(c.collective)));
  require(!c.in_place, "MPI has no in-place calls between groups");
}

/// The size in elements, of which there is at least one unless the size is zero.
std::size_t share(const Case& c, int parts) {
  return c.size == 0 ? 0 : std::max<std::size_t>(1, c.size / width(c.type) / std::size_t(parts));
}

std::vector<int> split(const Case& c, int ranks) {
  std::vector<int> counts(std::size_t(ranks), int(share(c, ranks)));
  if (!c.proportional) return counts;
  const std::size_t total = share(c, 1);
  const std::size_t weights = counts.size() * (counts.size() + 1) / 2;
  std::size_t left = total;
  for (std::size_t r = 0; r < counts.size(); ++r) {
    counts[r] = int(r + 1 == counts.size() ? left : total * (r + 1) / weights);
    left -= std::size_t(counts[r]);
  }
  return counts;
}

std::size_t sum(const std::vector<int>& counts, std::size_t first) {
  return std::accumulate(counts.begin(), counts.begin() + std::ptrdiff_t(first), std::size_t{0});
}

std::size_t sum(const std::vector<int>& counts) { return sum(counts, counts.size()); }

/// Contributors are spread evenly and include the last rank, so the usual root comes last.
bool is_idle(const Case& c, std::int64_t rank, int ranks) {
  return c.contributors && (rank + 1) * *c.contributors / ranks == rank * *c.contributors / ranks;
}

/// Bcast, Reduce and Allreduce, in which all buffers have one size.
Layout lay_out_whole(const Case& c, int rank, int ranks) {
  const std::size_t count = share(c, 1);
  const int first_other = c.groups ? c.groups->first : 0;
  const bool root = rank == c.root;
  const bool other = rank >= first_other;
  Layout layout{.bytes = count * width(c.type), .count = int(count)};
  if (traits(c.collective).root == Root::sends) {
    layout.input = root ? count : 0;
    layout.output = other && !root ? count : 0;
    if (layout.output > 0) layout.arrivals = {{c.root, layout.count}};
    return layout;
  }
  layout.input = other ? count : 0;
  layout.position = std::uint64_t(rank) * count;
  layout.output = root || !is_rooted(c.collective) ? count : 0;
  layout.in_place = c.in_place && layout.output > 0;
  layout.idle = other && is_idle(c, rank - first_other, ranks - first_other);
  return layout;
}

Layout lay_out_groups(const Case& c, Groups groups, int rank) {
  const bool first = rank < groups.first;
  const auto own = split(c, first ? groups.first : groups.second);
  const auto local = std::size_t(first ? rank : rank - groups.first);
  Layout layout = lay_out_blocks(c, 0, split(c, first ? groups.second : groups.first));
  layout.bytes = std::max(layout.bytes, sum(own) * width(c.type));
  layout.input = std::size_t(own[local]);
  layout.position = (first ? 0 : layout.output) + sum(own, local);
  for (Arrival& arrival : layout.arrivals) arrival.sender += first ? groups.first : 0;
  return layout;
}

/// Rounds equal blocks down to nearly square strips, and returns their rows.
int cut_into_strips(std::vector<int>& counts) {
  const int rows = int(std::bit_floor(std::max(1U, unsigned(std::sqrt(counts.front())))));
  for (int& count : counts) count -= count % rows;
  return rows;
}

}  // namespace

Layout lay_out_blocks(const Case& c, int rank, const std::vector<int>& counts) {
  const auto own = std::size_t(rank);
  Layout layout{.bytes = sum(counts) * width(c.type),
                .input = std::size_t(counts[own]),
                .position = sum(counts, own),
                .output = sum(counts),
                .count = counts[own],
                .counts = counts,
                .displacements = counts,
                .in_place = c.in_place,
                .in_place_offset = sum(counts, own)};
  std::exclusive_scan(counts.begin(), counts.end(), layout.displacements.begin(), 0);
  for (const int count : counts) layout.arrivals.push_back({int(layout.arrivals.size()), count});
  return layout;
}

Layout lay_out(const Case& c, int rank, int ranks) {
  validate(c, ranks);
  if (has_one_vector(c.collective)) return lay_out_whole(c, rank, ranks);
  if (c.groups) return lay_out_groups(c, *c.groups, rank);

  const CollectiveTraits& row = traits(c.collective);
  const bool ring = row.peers == Peers::neighbours;
  std::vector<int> counts = split(c, block_count(c.collective, ranks));
  const int rows = has_type_for_each_block(c.collective) ? cut_into_strips(counts) : 1;
  Layout layout = lay_out_blocks(c, ring ? 0 : rank, counts);
  layout.rows = rows;
  layout.idle = is_idle(c, rank, ranks);

  const std::size_t block = layout.input;
  const std::size_t all = layout.output;
  if (row.sends != BlockCount::one) {
    layout.input = all;
    layout.in_place_offset = 0;
  }
  if (ring || row.sends != BlockCount::one) {
    layout.position = row.root == Root::sends ? 0 : std::uint64_t(rank) * layout.input;
  }
  if (ring) {
    layout.arrivals.front().sender = (rank + ranks - 1) % ranks;
    layout.arrivals.back().sender = (rank + 1) % ranks;
  }
  if (row.receives == BlockCount::one) {
    layout.output = block;
    layout.arrivals = {{c.root, layout.count}};
  }

  if (row.root != Root::none && rank != c.root) {
    (row.root == Root::sends ? layout.input : layout.output) = 0;
    layout.in_place = false;
  }
  if (row.root == Root::sends && layout.in_place) layout.output = 0;
  if (layout.output == 0 || is_reduction(c.collective)) layout.arrivals.clear();
  return layout;
}

std::optional<int> partner_of(int rank, std::span<const int> leaders) {
  std::vector<int> by_node(leaders.size());
  std::iota(by_node.begin(), by_node.end(), 0);
  std::stable_sort(by_node.begin(), by_node.end(),
                   [&](int a, int b) { return leaders[std::size_t(a)] < leaders[std::size_t(b)]; });
  const auto place = std::size_t(std::find(by_node.begin(), by_node.end(), rank) - by_node.begin());
  const std::size_t distance = (by_node.size() + 1) / 2;
  if (place >= distance) return by_node[place - distance];
  if (place + distance < by_node.size()) return by_node[place + distance];
  return std::nullopt;
}

Layout lay_out_exchange(const Case& c, int rank, std::span<const int> leaders) {
  if (leaders.size() < 2) throw std::runtime_error("an exchange needs two ranks");
  if (c.groups) throw std::runtime_error("an exchange is measured within one group");
  validate(c, int(leaders.size()));
  const std::size_t count = share(c, 1);
  Layout layout{
      .bytes = count * width(c.type), .position = std::uint64_t(rank) * count, .count = int(count)};
  if (const std::optional<int> partner = partner_of(rank, leaders)) {
    layout.input = layout.output = count;
    layout.arrivals = {{*partner, layout.count}};
  }
  return layout;
}

std::uint64_t size_for_rules(const Case& c, const Layout& layout, int count, int ranks) {
  if (!is_routed_by_edge(c.collective)) return layout.bytes;
  return size_by_edge(c.collective, std::uint64_t(count) * width(c.type), ranks);
}

}  // namespace venturi::bench
