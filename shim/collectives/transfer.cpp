#include "shim/collectives/transfer.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "compress/float_environment.h"
#include "shim/collectives/reducing.h"
#include "shim/collectives/rooted.h"
#include "shim/collectives/tightest_bound.h"

namespace venturi {
namespace {

Codec codec_in_use(const Encoding& encoding) {
  const bool quantises = encoding.codec == Codec::automatic && encoding.bound.allows_loss();
  return quantises ? Codec::quant : encoding.codec;
}

/// The output of a Bcast's root that has its result already.
class DiscardedOutput final : public Stream {
 public:
  [[nodiscard]] std::byte* direct(std::uint64_t, std::size_t) const override { return nullptr; }
  void read(std::uint64_t, Bytes) const override {
    throw std::logic_error("a Bcast reread its output");
  }
  void write(std::uint64_t, ConstBytes) const override {}
};

/// The output of a merged call in which some block is longer than its room.
class OverflowingOutput final : public Stream {
 public:
  explicit OverflowingOutput(const Stream& rooms) : rooms_(rooms) {}

  [[nodiscard]] std::byte* direct(std::uint64_t, std::size_t) const override { return nullptr; }
  void read(std::uint64_t offset, Bytes into) const override { rooms_.read(offset, into); }
  void write(std::uint64_t offset, ConstBytes from) const override {
    if (offset < BlockSizes::overflow) rooms_.write(offset, from);
  }

 private:
  const Stream& rooms_;
};

bool is_bcast_root(const Invocation& call) {
  return traits(call.collective()).schedule == Schedule::bcast && call.is_root;
}

}  // namespace

std::shared_ptr<const BlockSizes> exchange_sizes(const Invocation& call, Channel& channel) {
  const auto blocks_in = [](const Layout& layout) {
    return Blocks(layout.blocks, [&](int block) { return layout.bytes_of(block); });
  };
  Blocks sent = blocks_in(call.send);
  Blocks rooms = blocks_in(call.receive);
  try {
    return std::make_shared<const BlockSizes>(exchange_sizes(
        channel.local(), channel.rank(), std::move(sent), std::move(rooms), channel.transport()));
  } catch (const std::exception& failure) {
    channel.transport().abandon();
    throw MpiError(error_code_for(failure));
  }
}

Transfer::Transfer(const Invocation& call, Channel& channel) : call_(call), channel_(channel) {
  const auto copy = [&channel](ConstBytes from, Bytes to) { channel.transport().copy(from, to); };
  input_ = call.send.stream(copy);
  if (input_.is_untyped() && call.send.blocks > 1) {
    for (int block = 0; block < call.send.blocks; ++block) {
      block_divisor_ = std::gcd(block_divisor_, call.send.bytes_of(block));
    }
  }
  // Allgather's schedules see the blocks node by node.
  const auto order =
      gathers_to_all(call.collective()) ? channel.peers().ranks() : std::span<const int>();
  output_ = is_bcast_root(call) ? input_ : call.receive.stream(copy, order, channel.first_peer());
  if (!order.empty() && call.receive.kind == BlockCount::per_peer &&
      !channel.peers().in_rank_order()) {
    output_by_node_.emplace(output_, call.receive.largest_block_bytes, channel.peers(),
                            channel.first_peer());
  }
}

std::shared_ptr<const Plan> Transfer::find_plan(const TransferSpec& spec) const {
  const Collective collective = call_.collective();
  const Action& action = spec.action;
  if (spec.sizes) {
    return std::make_shared<const Plan>(make_plan({.collective = collective,
                                                   .algorithm = action.algorithm,
                                                   .chunk_bytes = action.chunk_bytes,
                                                   .group = &channel_.local(),
                                                   .bytes = spec.sizes->all.largest,
                                                   .sizes = spec.sizes},
                                                  channel_.rank()));
  }
  PlanRequest request{.collective = collective,
                      .algorithm = action.algorithm,
                      .chunk_bytes = action.chunk_bytes,
                      .content = chunk_content(action.codec, action.bound),
                      .bytes = spec.call.bytes,
                      .sent_block_bytes = call_.send.largest_block_bytes,
                      .received_block_bytes = call_.receive.largest_block_bytes,
                      .root = root_rank(call_, channel_),
                      .round_root = action.round_root && action.bound.allows_loss(),
                      .in_place = call_.in_place};
  if (spec.reduction) request.idle = agree_on_idle(call_, channel_, *spec.reduction, input_);
  Planner& planner = channel_.planner();
  if (!has_listed_counts(collective) && !is_routed_by_edge(collective))
    return planner.plan(request);

  Shape shape = planner.shape_of(request);
  if (gathers_to_all(collective)) {
    shape.blocks = blocks_of(gathered_, channel_.local());
    if (call_.user.inter) shape.remote_blocks = blocks_of(gathered_, channel_.peers());
  } else if (spec.reduction) {
    shape.blocks = Blocks(call_.user.size, [&](int rank) { return call_.send.bytes_of(rank); });
  } else {
    shape.sends = spec.edges.sent.edges;
    shape.receives = spec.edges.received.edges;
  }
  return planner.plan(request, std::move(shape));
}

/// Whether a result may land on input that has not been sent yet.
bool Transfer::overlaps() const {
  return output_.overlaps_itself() || (call_.send.buffer == call_.receive.buffer &&
                                       call_.send.blocks > 1 && !is_rooted(call_.collective()));
}

Outcome Transfer::run(const TransferSpec& spec) {
  if (output_by_node_) return move_data(spec, *output_by_node_);
  if (spec.sizes && spec.sizes->overflows()) {
    // Other ranks need this one to pass their blocks on.
    move_data(spec, OverflowingOutput(output_));
    throw MpiError(MPI_ERR_TRUNCATE);
  }
  if (call_.collective() == Collective::allgatherv) {
    gathered_ = agree_on_blocks(call_, channel_, spec.own_blocks);
  }
  if (!had_room()) return move_data(spec, output_);

  // The rule was chosen by the room, so its bound was not meant for messages of this size.
  TransferSpec lossless = spec;
  lossless.action = {.algorithm = spec.action.algorithm, .threads = spec.action.threads};
  lossless.call.bytes = std::reduce(gathered_.bytes.begin(), gathered_.bytes.end());
  if (lossless.call.bytes == 0) return {};
  return move_data(lossless, FilledBlocks(output_, rooms_of(call_, channel_),
                                          blocks_of(gathered_, channel_.peers())));
}

SenderEncoding Transfer::own_encoding(const TransferSpec& spec) const {
  const bool has_data = input_.size() > 0;
  SenderEncoding own = choose_encoding(spec.action, allowance_, has_data ? input_ : output_,
                                       spec.call.op, block_divisor_);
  if (!has_data) own.use.reset();
  // A root that cannot take the rounded values loses nothing instead. Only it knows, so the plan
  // stays as it is, and the ranks that encode for it learn of it with its encoding.
  if (is_bcast_root(call_) && spec.action.round_root && own.encoding.bound.allows_loss() &&
      !input_.is_private()) {
    own.drop_bound(BoundUse::fixed_root);
  }
  return own;
}

Outcome Transfer::move_data(const TransferSpec& spec, const Stream& output) {
  const Action& action = spec.action;
  SenderEncoding own = own_encoding(spec);
  Bound& bound = own.encoding.bound;
  if (spec.reduction && action.by_site && action.bound.allows_loss()) {
    bound = agree_on_tightest(bound, call_, channel_);
    if (own.use == BoundUse::applied && !bound.allows_loss()) own.use = BoundUse::other_rank;
  }
  const bool rounds_root = is_bcast_root(call_) && action.round_root;
  const DiscardedOutput discarded;

  // A lossless sum rounds as the program has asked, like a native one.
  const FloatEnvironment environment(bound.allows_loss() ? FloatEnvironment::Rounding::standard
                                                         : FloatEnvironment::Rounding::as_program);
  const std::shared_ptr<const Plan> plan = find_plan(spec);

  const bool calls_mpi =
      input_.calls_mpi() || output_.calls_mpi() || (spec.reduction && spec.reduction->calls_mpi);
  const Work work{.input = &input_,
                  .output = rounds_root && !bound.allows_loss() ? &discarded : &output,
                  .overlapping = overlaps(),
                  .encoding = own.encoding,
                  .reduction = spec.reduction ? &*spec.reduction : nullptr,
                  .threads = calls_mpi ? 1 : action.threads};
  try {
    const ScratchLease scratch;
    return {.algorithm = plan->algorithm,
            .codec = codec_in_use(work.encoding),
            .bound = bound,
            .tally = run_plan(*plan, work, channel_.transport(), channel_.slots(), *scratch),
            .bound_use = own.use};
  } catch (const std::exception& failure) {
    channel_.transport().abandon();
    throw MpiError(error_code_for(failure));
  }
}

}  // namespace venturi
