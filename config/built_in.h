// The rules that follow the user's. What none of them matches goes to native MPI.
#pragma once

#include <string_view>

namespace venturi {

// The "blocks" collectives send a message for each rank, so their threshold grows with the ranks.
inline constexpr std::string_view built_in_policy = R"(
[[rule]]
name = "default-inter"
communicator = "inter"
min_bytes = "64KiB"
min_ranks = 2
min_nodes = 2

[[rule]]
name = "default-move"
collective = ["bcast", "allgather", "allgatherv"]
min_bytes = "64KiB"
min_ranks = 2
min_nodes = 2

[[rule]]
name = "default-reduce"
collective = ["reduce", "allreduce"]
min_bytes = "256KiB"
min_ranks = 2
min_nodes = 2

[[rule]]
name = "default-blocks-16"
collective = "scatter, gather, alltoall, alltoallv, reduce_scatter, reduce_scatter_block"
min_bytes = "256KiB"
min_ranks = 2
max_ranks = 16
min_nodes = 2

[[rule]]
name = "default-blocks-256"
collective = "scatter, gather, alltoall, alltoallv, reduce_scatter, reduce_scatter_block"
min_bytes = "4MiB"
min_ranks = 2
max_ranks = 256
min_nodes = 2

[[rule]]
name = "default-blocks-4096"
collective = "scatter, gather, alltoall, alltoallv, reduce_scatter, reduce_scatter_block"
min_bytes = "64MiB"
min_ranks = 2
max_ranks = 4096
min_nodes = 2
)";

}  // namespace venturi
