// The exchange of sizes before an Alltoallv or Alltoallw that may be merged, in any form.
#pragma once

#include <memory>
#include <optional>

#include "algorithms/engine/size_exchange.h"
#include "shim/collectives/invocation.h"
#include "shim/comm/channel.h"
#include "shim/transport/scratch_pool.h"

namespace venturi {

struct AgreedSizes : BlockSizes {
  /// It holds the blocks that came with the sizes. The first run of the call takes it.
  std::optional<ScratchLease> scratch;
  /// Of those that went with them.
  Tally attached;
};

/// Blocks that go with their sizes are wasted if the call is then not merged. So a rank attaches
/// them only while its expectations come true.
class MergeForecast {
 public:
  [[nodiscard]] bool is_trusted() const { return trusted_; }
  void note(const AgreedSizes& call, bool merged) {
    trusted_ = merged || (trusted_ && call.attached.raw_bytes == 0);
  }

 private:
  bool trusted_ = false;
};

OwnBlocks own_blocks_of(const Invocation& call);

/// Collective.
std::shared_ptr<AgreedSizes> agree_on_sizes(OwnBlocks own, const Attachment& attachment,
                                            Channel& channel);

}  // namespace venturi
