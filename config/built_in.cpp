#include "config/built_in.h"

#include <fmt/core.h>

#include <array>
#include <string_view>

namespace venturi {
namespace {

struct Threshold {
  std::string_view name;
  std::string_view match;
  /// Zero for any number.
  int max_ranks;
  std::string_view lossless;
  std::string_view bounded;
};

// These send a message for each rank, so their thresholds grow with the ranks.
constexpr std::string_view blocks = "collective = 'scatter, gather, alltoall, alltoallv'";
constexpr std::string_view scattered_sums = "collective = 'reduce_scatter, reduce_scatter_block'";

// No race can hand a floating sum back to native MPI, so a lossless one starts where it wins even
// on a network so fast that only the processors count.
constexpr std::array<Threshold, 10> thresholds{{
    {"inter", "communicator = 'inter'", 0, "64KiB", "64KiB"},
    {"move", "collective = 'bcast, allgather, allgatherv'", 0, "64KiB", "64KiB"},
    {"reduce", "collective = 'reduce, allreduce'", 0, "4MiB", "256KiB"},
    {"blocks-16", blocks, 16, "1MiB", "256KiB"},
    {"blocks-256", blocks, 256, "4MiB", "4MiB"},
    {"blocks-4096", blocks, 4096, "64MiB", "64MiB"},
    {"reduce-scatter-4", scattered_sums, 4, "4MiB", "256KiB"},
    {"reduce-scatter-16", scattered_sums, 16, "16MiB", "1MiB"},
    {"reduce-scatter-256", scattered_sums, 256, "256MiB", "16MiB"},
    {"reduce-scatter-4096", scattered_sums, 4096, "4GiB", "256MiB"},
}};

}  // namespace

std::string built_in_policy(bool bounded) {
  std::string toml;
  for (const Threshold& rule : thresholds) {
    toml += fmt::format(
        "[[rule]]\nname = 'default-{}'\n{}\nmin_bytes = '{}'\nmin_ranks = 2\nmin_nodes = 2\n",
        rule.name, rule.match, bounded ? rule.bounded : rule.lossless);
    if (rule.max_ranks != 0) toml += fmt::format("max_ranks = {}\n", rule.max_ranks);
  }
  return toml;
}

}  // namespace venturi
