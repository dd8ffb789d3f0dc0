// The table of collectives. Entry points, routing, names, tools and tests all follow from it.
// The loader reads it too, so it needs neither MPI nor the C++ run-time library.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

// clang-format off
/// Calls X for each collective, with: its name in lower case, as in C, and in upper case; its
/// Schedule; its Root; its Peers; the BlockCount that it sends, and that it receives; SizeKnownTo
/// on an intra-communicator, and on an inter-communicator; and the parameters of its C function.
#define VENTURI_COLLECTIVES(X)                                                                     \
  X(bcast, Bcast, BCAST, bcast, sends, all, one, one, all, participants,                           \
    buffer, count, type, root, comm)                                                               \
  X(reduce, Reduce, REDUCE, reduce, receives, all, one, one, all, participants,                    \
    send_buffer, receive_buffer, count, type, op, root, comm)                                      \
  X(allreduce, Allreduce, ALLREDUCE, allreduce, none, all, one, one, all, no_schedule,             \
    send_buffer, receive_buffer, count, type, op, comm)                                            \
  X(allgather, Allgather, ALLGATHER, allgather, none, all, one, per_peer, all, all,                \
    send_buffer, send_count, send_type, receive_buffer, receive_count, receive_type, comm)         \
  X(allgatherv, Allgatherv, ALLGATHERV, allgather, none, all, one, listed, all, receivers,         \
    send_buffer, send_count, send_type,                                                            \
    receive_buffer, receive_counts, receive_offsets, receive_type, comm)                           \
  X(scatter, Scatter, SCATTER, direct, sends, all, per_peer, one, all, no_schedule,                \
    send_buffer, send_count, send_type, receive_buffer, receive_count, receive_type, root, comm)   \
  X(gather, Gather, GATHER, direct, receives, all, one, per_peer, all, no_schedule,                \
    send_buffer, send_count, send_type, receive_buffer, receive_count, receive_type, root, comm)   \
  X(reduce_scatter, Reduce_scatter, REDUCE_SCATTER,                                                \
    reduce_scatter, none, all, listed, one, all, no_schedule,                                      \
    send_buffer, receive_buffer, counts, type, op, comm)                                           \
  X(reduce_scatter_block, Reduce_scatter_block, REDUCE_SCATTER_BLOCK,                              \
    reduce_scatter, none, all, per_peer, one, all, no_schedule,                                    \
    send_buffer, receive_buffer, count, type, op, comm)                                            \
  X(alltoall, Alltoall, ALLTOALL, direct, none, all, per_peer, per_peer, all, no_schedule,         \
    send_buffer, send_count, send_type, receive_buffer, receive_count, receive_type, comm)         \
  X(alltoallv, Alltoallv, ALLTOALLV, direct, none, all, listed, listed, edge_ends, no_schedule,    \
    send_buffer, send_counts, send_offsets, send_type,                                             \
    receive_buffer, receive_counts, receive_offsets, receive_type, comm)                           \
  X(alltoallw, Alltoallw, ALLTOALLW, direct, none, all, listed, listed, edge_ends, no_schedule,    \
    send_buffer, send_counts, send_offsets, send_types,                                            \
    receive_buffer, receive_counts, receive_offsets, receive_types, comm)                          \
  X(gatherv, Gatherv, GATHERV, direct, receives, all, one, listed, edge_ends, no_schedule,         \
    send_buffer, send_count, send_type,                                                            \
    receive_buffer, receive_counts, receive_offsets, receive_type, root, comm)                     \
  X(scatterv, Scatterv, SCATTERV, direct, sends, all, listed, one, edge_ends, no_schedule,         \
    send_buffer, send_counts, send_offsets, send_type,                                             \
    receive_buffer, receive_count, receive_type, root, comm)                                       \
  X(neighbor_allgather, Neighbor_allgather, NEIGHBOR_ALLGATHER,                                    \
    direct, none, neighbours, one, per_peer, edge_ends, no_schedule,                               \
    send_buffer, send_count, send_type, receive_buffer, receive_count, receive_type, comm)         \
  X(neighbor_allgatherv, Neighbor_allgatherv, NEIGHBOR_ALLGATHERV,                                 \
    direct, none, neighbours, one, listed, edge_ends, no_schedule,                                 \
    send_buffer, send_count, send_type,                                                            \
    receive_buffer, receive_counts, receive_offsets, receive_type, comm)                           \
  X(neighbor_alltoall, Neighbor_alltoall, NEIGHBOR_ALLTOALL,                                       \
    direct, none, neighbours, per_peer, per_peer, edge_ends, no_schedule,                          \
    send_buffer, send_count, send_type, receive_buffer, receive_count, receive_type, comm)         \
  X(neighbor_alltoallv, Neighbor_alltoallv, NEIGHBOR_ALLTOALLV,                                    \
    direct, none, neighbours, listed, listed, edge_ends, no_schedule,                              \
    send_buffer, send_counts, send_offsets, send_type,                                             \
    receive_buffer, receive_counts, receive_offsets, receive_type, comm)                           \
  X(neighbor_alltoallw, Neighbor_alltoallw, NEIGHBOR_ALLTOALLW,                                    \
    direct, none, neighbours, listed, listed, edge_ends, no_schedule,                              \
    send_buffer, send_counts, send_addresses, send_types,                                          \
    receive_buffer, receive_counts, receive_addresses, receive_types, comm)
// clang-format on

namespace venturi {

/// The function of algorithms/schedules that plans it. `direct` has a block for each edge, which
/// travels on its own unless the algorithm is `merged`.
enum class Schedule : std::uint8_t { bcast, reduce, allreduce, allgather, reduce_scatter, direct };

/// What only the root does.
enum class Root : std::uint8_t { none, sends, receives };

/// The ranks that a rank has blocks for: all, or its neighbours in the communicator's topology.
enum class Peers : std::uint8_t { all, neighbours };

/// The blocks in a buffer: `per_peer` share one count, and `listed` have a count each.
enum class BlockCount : std::uint8_t { none, one, per_peer, listed };

/// Who can tell a large call from a small one without a message.
enum class SizeKnownTo : std::uint8_t {
  all,
  /// All but the ranks that pass MPI_PROC_NULL for the root.
  participants,
  /// Each group knows only what the other sends.
  receivers,
  /// The sender and the receiver of a block know that block, so each block is routed on its own.
  edge_ends,
  /// Every call is native.
  no_schedule,
};

/// One parameter of a C function.
struct Parameter {
  /// `offsets` are as wide as the function's form; `addresses` are MPI_Aint in both forms. Either
  /// counts in bytes beside `types`, and in extents beside one `type`.
  enum class Kind : std::uint8_t {
    buffer,
    count,
    counts,
    offsets,
    addresses,
    type,
    types,
    op,
    root,
    comm
  };

  Kind kind = Kind::comm;
  /// Which buffers it describes.
  bool send = false;
  bool receive = false;
};

namespace parameter {

#define VENTURI_PARAMETERS(name)                                              \
  inline constexpr Parameter name{Parameter::Kind::name, true, true};         \
  inline constexpr Parameter send_##name{Parameter::Kind::name, true, false}; \
  inline constexpr Parameter receive_##name { Parameter::Kind::name, false, true }
VENTURI_PARAMETERS(buffer);
VENTURI_PARAMETERS(count);
VENTURI_PARAMETERS(counts);
VENTURI_PARAMETERS(offsets);
VENTURI_PARAMETERS(addresses);
VENTURI_PARAMETERS(type);
VENTURI_PARAMETERS(types);
#undef VENTURI_PARAMETERS
inline constexpr Parameter op{Parameter::Kind::op};
inline constexpr Parameter root{Parameter::Kind::root};
inline constexpr Parameter comm{Parameter::Kind::comm};

}  // namespace parameter

/// The parameters of a C function, in order.
class Signature {
 public:
  static constexpr std::size_t longest = 9;

  constexpr Signature(std::initializer_list<Parameter> parameters) {
    for (const Parameter parameter : parameters) {
      parameters_[size_++] = parameter;
      kinds_ |= 1U << static_cast<unsigned>(parameter.kind);
    }
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  constexpr Parameter operator[](std::size_t position) const { return parameters_[position]; }
  [[nodiscard]] constexpr bool has(Parameter::Kind kind) const {
    return (kinds_ >> static_cast<unsigned>(kind) & 1U) != 0;
  }

 private:
  std::array<Parameter, longest> parameters_{};
  std::uint8_t size_ = 0;
  std::uint16_t kinds_ = 0;
};

/// One row of the table.
struct CollectiveTraits {
  Schedule schedule;
  Root root;
  Peers peers;
  BlockCount sends;
  BlockCount receives;
  SizeKnownTo intra;
  SizeKnownTo inter;
  Signature signature;
};

#define VENTURI_ENUMERATOR(lower, ...) lower,
enum class Collective : std::uint8_t { VENTURI_COLLECTIVES(VENTURI_ENUMERATOR) };
#undef VENTURI_ENUMERATOR

#define VENTURI_VALUE(lower, ...) Collective::lower,
inline constexpr std::array collectives{VENTURI_COLLECTIVES(VENTURI_VALUE)};
#undef VENTURI_VALUE

#define VENTURI_NAME(lower, ...) std::string_view(#lower),
inline constexpr std::array collective_names{VENTURI_COLLECTIVES(VENTURI_NAME)};
#undef VENTURI_NAME

#define VENTURI_ROW(lower, Name, UPPER, schedule, rooted, peers, sent, received, intra, inter,     \
                    ...)                                                                           \
  CollectiveTraits{Schedule::schedule,   Root::rooted,       Peers::peers,       BlockCount::sent, \
                   BlockCount::received, SizeKnownTo::intra, SizeKnownTo::inter, {__VA_ARGS__}},
inline constexpr auto collective_table = [] {
  using namespace parameter;
  return std::array{VENTURI_COLLECTIVES(VENTURI_ROW)};
}();
#undef VENTURI_ROW

constexpr const CollectiveTraits& traits(Collective c) { return collective_table[std::size_t(c)]; }

constexpr std::string_view name(Collective c) { return collective_names[std::size_t(c)]; }

constexpr bool is_reduction(Collective c) { return traits(c).signature.has(Parameter::Kind::op); }

constexpr bool is_rooted(Collective c) { return traits(c).root != Root::none; }

constexpr bool is_neighbourhood(Collective c) { return traits(c).peers == Peers::neighbours; }

/// Its buffers hold one vector, not a block for each rank.
constexpr bool has_one_vector(Collective c) {
  return traits(c).sends == BlockCount::one && traits(c).receives == BlockCount::one;
}

constexpr bool has_listed_counts(Collective c) {
  return traits(c).signature.has(Parameter::Kind::counts);
}

constexpr bool gathers_to_all(Collective c) { return traits(c).schedule == Schedule::allgather; }

constexpr bool is_direct(Collective c) { return traits(c).schedule == Schedule::direct; }

/// Every rank has a block of its own for every other.
constexpr bool is_all_to_all(Collective c) {
  return is_direct(c) && !is_rooted(c) && !is_neighbourhood(c);
}

constexpr SizeKnownTo size_known_to(Collective c, bool inter) {
  return inter ? traits(c).inter : traits(c).intra;
}

constexpr bool is_routed_by_edge(Collective c) { return traits(c).intra == SizeKnownTo::edge_ends; }

/// The `v` and `w` forms in which each block has one sender and one receiver.
constexpr bool has_listed_edges(Collective c) {
  return is_routed_by_edge(c) && has_listed_counts(c);
}

/// Its blocks can be merged once the ranks have exchanged their sizes.
constexpr bool is_merged_by_agreement(Collective c) {
  return is_all_to_all(c) && is_routed_by_edge(c);
}

constexpr bool has_inter_schedule(Collective c) {
  return traits(c).inter != SizeKnownTo::no_schedule;
}

/// The size that a rule sees for one edge: that of a call in which all blocks are as large. A
/// rank's neighbours do not grow with the ranks, so their edges count as they are.
constexpr std::uint64_t size_by_edge(Collective c, std::uint64_t edge_bytes, int ranks) {
  return is_neighbourhood(c) ? edge_bytes : edge_bytes * static_cast<std::uint64_t>(ranks);
}

}  // namespace venturi
