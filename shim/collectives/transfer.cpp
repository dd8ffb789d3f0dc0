#include "shim/collectives/transfer.h"

#include <algorithm>
#include <stdexcept>

#include "algorithms/cost.h"
#include "compress/float_environment.h"
#include "shim/collectives/gathering.h"
#include "shim/collectives/reducing.h"
#include "shim/collectives/rooted.h"
#include "shim/log.h"

namespace venturi {
namespace {

#ifdef OPEN_MPI
constexpr Rendezvous rendezvous = Rendezvous::slow;
#else
constexpr Rendezvous rendezvous = Rendezvous::fast;
#endif

Codec codec_in_use(const Encoding& encoding) {
  const bool quantises = encoding.codec == Codec::automatic && encoding.bound.allows_loss();
  return quantises ? Codec::quant : encoding.codec;
}

int error_code_for(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const MpiError*>(&failure)) return error->code;
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return MPI_ERR_NO_MEM;
  say(failure.what());
  return dynamic_cast<const std::length_error*>(&failure) != nullptr ? MPI_ERR_TRUNCATE
                                                                     : MPI_ERR_INTERN;
}

}  // namespace

Transfer::Transfer(const Invocation& call, Channel& channel)
    : call_(call), channel_(channel), participants_(participants(call, channel)) {
  const auto copy = [&channel](ConstBytes from, Bytes to) { channel.transport().copy(from, to); };
  input_ = call.send.stream(copy);
  // Allgather's schedules see the blocks node by node.
  const auto order =
      gathers_to_all(call.collective()) ? channel.peers().ranks() : std::span<const int>();
  const bool is_source = traits(call.collective()).schedule == Schedule::bcast && call.is_root;
  output_ = is_source ? input_ : call.receive.stream(copy, order, channel.first_peer());
}

Shape Transfer::describe(const TransferSpec& spec) const {
  Shape shape{.collective = call_.collective(),
              .group = participants_ ? &*participants_ : &channel_.local(),
              .bytes = std::max(call_.send.largest_block_bytes, call_.receive.largest_block_bytes),
              .sends = spec.edges.sent.edges,
              .receives = spec.edges.received.edges,
              .root = root_rank(call_, channel_),
              .root_contributes = !call_.user.inter,
              .round_root = spec.action.round_root && spec.action.bound.allows_loss(),
              .in_place = call_.in_place};
  if (gathers_to_all(shape.collective)) describe_gathering(call_, channel_, spec.own_blocks, shape);
  if (spec.reduction) describe_reduction(call_, channel_, *spec.reduction, input_, shape);
  return shape;
}

/// Whether a result may land on input that has not been sent yet.
bool Transfer::overlaps() const {
  return output_.overlaps_itself() || (call_.send.buffer == call_.receive.buffer &&
                                       call_.send.blocks > 1 && !is_rooted(call_.collective()));
}

Outcome Transfer::run(const TransferSpec& spec) {
  const Action& action = spec.action;
  const Element element = input_.size() > 0 ? input_.element() : output_.element();
  const Bound bound = bound_for(action, element, spec.call.op);
  // A lossless sum rounds as the program has asked, like a native one.
  const FloatEnvironment environment(bound.allows_loss() ? FloatEnvironment::Rounding::standard
                                                         : FloatEnvironment::Rounding::as_program);
  Shape shape = describe(spec);
  const Choice choice = choose(shape, spec.call.bytes, action.algorithm, rendezvous);
  shape.algorithm = choice.algorithm;
  shape.chunk_bytes = choice.chunk_for(action.chunk_bytes, action.codec, action.bound);

  const bool calls_mpi =
      input_.calls_mpi() || output_.calls_mpi() || (spec.reduction && spec.reduction->calls_mpi);
  const Work work{.input = &input_,
                  .output = &output_,
                  .overlapping = overlaps(),
                  .encoding = {action.codec, element, bound},
                  .reduction = spec.reduction ? &*spec.reduction : nullptr,
                  .threads = calls_mpi ? 1 : action.threads};
  const Plan plan = make_plan(shape, channel_.rank());
  try {
    const ScratchLease scratch;
    return {shape.algorithm, codec_in_use(work.encoding), bound,
            run_plan(plan, work, channel_.transport(), channel_.slots(), *scratch)};
  } catch (const std::exception& failure) {
    channel_.transport().abandon();
    throw MpiError(error_code_for(failure));
  }
}

}  // namespace venturi
