// The algorithms and operations, with the names that users know them by.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "algorithms/collectives.h"
#include "compress/codec.h"

namespace venturi {

/// `direct` sends each block straight to its receiver, and `merged` joins those for one node.
enum class Algorithm : std::uint8_t {
  automatic,
  native,
  chain,
  tree,
  ring,
  doubling,
  bipartite,
  direct,
  merged,
};
inline constexpr std::array<std::string_view, 9> algorithm_names{
    "auto", "native", "chain", "tree", "ring", "doubling", "bipartite", "direct", "merged"};

enum class Op : std::uint8_t { sum, prod, min, max, land, lor, lxor, band, bor, bxor };
inline constexpr std::array<std::string_view, 10> op_names{"sum", "prod", "min",  "max", "land",
                                                           "lor", "lxor", "band", "bor", "bxor"};

constexpr std::string_view name(Algorithm a) { return algorithm_names.at(std::size_t(a)); }
constexpr std::string_view name(Op op) { return op_names.at(std::size_t(op)); }
constexpr std::string_view name(Codec codec) { return codec_names.at(std::size_t(codec)); }

constexpr bool may_be_lossy(Op op) { return op == Op::sum || op == Op::min || op == Op::max; }

}  // namespace venturi
