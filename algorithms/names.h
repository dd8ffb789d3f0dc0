// The collectives, algorithms and operations, with the names that users know them by.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "compress/codec.h"

namespace venturi {

enum class Collective : std::uint8_t {
  bcast,
  reduce,
  allreduce,
  allgather,
  allgatherv,
  scatter,
  gather,
  reduce_scatter,
  reduce_scatter_block,
  alltoall,
  alltoallv,
};
inline constexpr std::array<std::string_view, 11> collective_names{
    "bcast",     "reduce",         "allreduce",
    "allgather", "allgatherv",     "scatter",
    "gather",    "reduce_scatter", "reduce_scatter_block",
    "alltoall",  "alltoallv"};

/// `direct` sends each block straight to its receiver: Scatter, Gather and Alltoall(v) have no
/// other.
enum class Algorithm : std::uint8_t {
  automatic,
  native,
  chain,
  tree,
  ring,
  doubling,
  bipartite,
  direct,
};
inline constexpr std::array<std::string_view, 8> algorithm_names{
    "auto", "native", "chain", "tree", "ring", "doubling", "bipartite", "direct"};

enum class Op : std::uint8_t { sum, prod, min, max, land, lor, lxor, band, bor, bxor };
inline constexpr std::array<std::string_view, 10> op_names{"sum", "prod", "min",  "max", "land",
                                                           "lor", "lxor", "band", "bor", "bxor"};

constexpr std::string_view name(Collective c) { return collective_names.at(std::size_t(c)); }
constexpr std::string_view name(Algorithm a) { return algorithm_names.at(std::size_t(a)); }
constexpr std::string_view name(Op op) { return op_names.at(std::size_t(op)); }
constexpr std::string_view name(Codec codec) { return codec_names.at(std::size_t(codec)); }

constexpr bool may_be_lossy(Op op) { return op == Op::sum || op == Op::min || op == Op::max; }

constexpr bool is_reduction(Collective c) {
  return c == Collective::reduce || c == Collective::allreduce || c == Collective::reduce_scatter ||
         c == Collective::reduce_scatter_block;
}

constexpr bool is_rooted(Collective c) {
  return c == Collective::bcast || c == Collective::reduce || c == Collective::scatter ||
         c == Collective::gather;
}

/// Its buffers hold one vector, not a block for each rank.
constexpr bool has_one_vector(Collective c) {
  return c == Collective::bcast || c == Collective::reduce || c == Collective::allreduce;
}

constexpr bool gathers_to_all(Collective c) {
  return c == Collective::allgather || c == Collective::allgatherv;
}

constexpr bool exchanges_pairwise(Collective c) {
  return c == Collective::alltoall || c == Collective::alltoallv;
}

/// Whether any schedule serves this collective on an inter-communicator.
constexpr bool has_inter_schedule(Collective c) {
  return c == Collective::bcast || c == Collective::reduce || c == Collective::allgather ||
         c == Collective::allgatherv;
}

}  // namespace venturi
