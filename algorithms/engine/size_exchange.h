// How the ranks of an Alltoallv or Alltoallw learn the sizes that merging needs.
//
// The sizes take the way that merged blocks do, so a rank sends one note to each node and one to
// each of its neighbours. That would add messages between nodes, and keep the links idle until the
// last rank has come. So a rank that expects the call to be merged may attach its blocks for a node
// to its note. They wait in the receiver's staging area, and are forgotten if the call goes another
// way.
#pragma once

#include "algorithms/block_sizes.h"
#include "algorithms/engine/engine.h"

namespace venturi {

/// What a rank would send if the call were merged.
struct Attachment {
  const Stream* input = nullptr;
  Encoding encoding;
  /// Attached blocks are cut as the engine would cut them, so they are rounded alike.
  std::uint64_t chunk_bytes = 0;
};

/// Collective. The plan that uses the result must run in the same `scratch`, unless no rank has an
/// `attachment`. What this rank has attached is added to `tally`.
BlockSizes exchange_sizes(const Group& group, int rank, OwnBlocks own, const Attachment& attachment,
                          Transport& transport, Scratch& scratch, Tally& tally);

}  // namespace venturi
