// Tells the receivers of a nonblocking `v` or `w` call how much each edge brings.
//
// A receive count may give only the room, and a start call can neither ask the sender nor put off
// its native call. So we carry all edges of such a call, the small ones too, and ask when it runs.
// A call in place has no room, but Open MPI mixes up its blocks if we leave it some and empty
// others.
#pragma once

#include "shim/collectives/pairwise.h"
#include "shim/transport/mpi_transport.h"

namespace venturi::nonblocking {

/// Collective among the ends of the `edges`. Cuts received ones to their messages.
void cut_to_messages(Edges& edges, MpiTransport& transport);
/// The same once the ranks have exchanged all their sizes.
void cut_to_messages(Edges& edges, const BlockSizes& sizes);

/// Drops empty edges. Those for which `is_large` holds stay, and the others are returned.
Edges split_by_size(Edges& edges, const EdgeFilter& is_large);

}  // namespace venturi::nonblocking
