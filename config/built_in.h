// The rules that follow the user's. What none of them matches goes to native MPI.
#pragma once

#include <string_view>

namespace venturi {

inline constexpr std::string_view built_in_policy = R"(
[[rule]]
name = "default-inter"
communicator = "inter"
min_bytes = "64KiB"
min_ranks = 2
min_nodes = 2

[[rule]]
name = "default-move"
collective = ["bcast", "allgather", "allgatherv", "scatter", "gather", "alltoall", "alltoallv"]
min_bytes = "64KiB"
min_ranks = 2
min_nodes = 2

[[rule]]
name = "default-reduce"
collective = ["reduce", "allreduce", "reduce_scatter", "reduce_scatter_block"]
min_bytes = "256KiB"
min_ranks = 2
min_nodes = 2
)";

}  // namespace venturi
