#include "shim/collectives/agreed_sizes.h"

#include <utility>

#include "shim/errors.h"

namespace venturi {

OwnBlocks own_blocks_of(const Invocation& call) {
  const auto blocks_in = [](const Layout& layout) {
    return Blocks(layout.blocks, [&](int block) { return layout.bytes_of(block); });
  };
  return {blocks_in(call.send), blocks_in(call.receive)};
}

std::shared_ptr<AgreedSizes> agree_on_sizes(OwnBlocks own, const Attachment& attachment,
                                            Channel& channel) try {
  ScratchLease scratch;
  Tally attached;
  BlockSizes sizes = exchange_sizes(channel.local(), channel.rank(), std::move(own), attachment,
                                    channel.transport(), *scratch, attached);
  return std::make_shared<AgreedSizes>(AgreedSizes{std::move(sizes), std::move(scratch), attached});
} catch (const std::exception& failure) {
  channel.transport().abandon();
  throw MpiError(error_code_for(failure));
}

}  // namespace venturi
