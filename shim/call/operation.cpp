#include "shim/call/operation.h"

#include <algorithm>

#include "algorithms/contributors.h"
#include "algorithms/cost.h"
#include "compress/float_environment.h"
#include "shim/datatype/predefined.h"
#include "shim/errors.h"
#include "shim/link/errors_return.h"
#include "shim/runtime.h"

namespace venturi {
namespace {

#ifdef OPEN_MPI
constexpr Answers answers = Answers::slow;
#else
constexpr Answers answers = Answers::quick;
#endif

/// Whether a result may land on input that has not been sent yet.
bool overlaps(Collective c, const Facts& facts) {
  return facts.send.buffer == facts.receive.buffer &&
         (c == Collective::reduce_scatter || c == Collective::reduce_scatter_block ||
          (is_direct(c) && !is_rooted(c)));
}

Codec codec_in_use(const Encoding& encoding) {
  const bool quantises = encoding.codec == Codec::automatic && encoding.bound.allows_loss();
  return quantises ? Codec::quant : encoding.codec;
}

}  // namespace

UserBuffer buffer_of(const SideFacts& facts, int peers, const MpiTransport* transport,
                     std::span<const int> ranks, int first_rank) {
  if (facts.arity == Arity::none || facts.bytes == 0) return {};
  MPI_Datatype type = facts.side->type;
  const std::int64_t extent = type_extent(type);
  std::vector<UserBuffer::Block> blocks;
  if (facts.arity == Arity::one) {
    blocks.push_back({facts.first * extent, facts.count, type});
  } else {
    std::int64_t next = 0;
    for (int i = 0; i < peers; ++i) {
      const int peer = ranks.empty() ? i : ranks[i] - first_rank;
      std::int64_t first = facts.side->offsets ? facts.side->offsets[peer] : next;
      if (facts.arity == Arity::per_peer) first = peer * facts.count;
      blocks.push_back({first * extent, facts.count_of(peer), type});
      next += facts.count_of(peer);
    }
  }
  return {facts.buffer, blocks,
          [transport](ConstBytes from, Bytes to) { transport->copy(from, to); }};
}

int root_rank(const Arguments& arguments, const Facts& facts, const Channel& channel) {
  return facts.is_root ? channel.rank() : channel.first_peer() + arguments.root;
}

Group rooted_team(const Arguments& arguments, const Facts& facts, const Channel& channel) {
  return (facts.is_root ? channel.peers() : channel.local())
      .with(root_rank(arguments, facts, channel));
}

bool Operation::acceptable(const Facts& facts, const Channel& channel) {
  const auto accepted = [&](const SideFacts& side) {
    return side.bytes == 0 || PMPI_Send(side.buffer, 1, side.side->type, MPI_PROC_NULL, 0,
                                        channel.comm()) == MPI_SUCCESS;
  };
  return accepted(facts.send) && accepted(facts.receive);
}

Operation::Operation(const Arguments& arguments, const Facts& facts, const Membership& user,
                     Channel& channel, std::span<const std::int64_t> own_blocks)
    : arguments_(arguments),
      facts_(facts),
      user_(user),
      channel_(channel),
      own_blocks_(own_blocks),
      input_(buffer_of(facts.send, user.peers, &channel.transport())) {
  if (arguments.collective == Collective::bcast && facts.is_root) {
    output_ = input_;
  } else {
    // Allgather's schedules see the blocks node by node.
    const auto order =
        gathers_to_all(arguments.collective) ? channel.peers().ranks() : std::span<const int>();
    output_ =
        buffer_of(facts.receive, user.peers, &channel.transport(), order, channel.first_peer());
  }
  if (user.inter && is_rooted(arguments.collective)) team_ = rooted_team(arguments, facts, channel);
}

void Operation::describe(Shape& shape) const {
  shape.group = team_ ? &*team_ : &channel_.local();
  shape.root = root_rank(arguments_, facts_, channel_);
  shape.root_contributes = !user_.inter;
  shape.in_place = facts_.in_place;
  shape.bytes = std::max(facts_.send.largest_block_bytes, facts_.receive.largest_block_bytes);

  const auto by_rank = [&](const SideFacts& side) {
    return Blocks(user_.peers, [&](int peer) { return side.bytes_of(peer); });
  };
  if (gathers_to_all(shape.collective)) {
    Blocks received(user_.peers, [&](int position) {
      return facts_.receive.bytes_of(channel_.peers().ranks()[position] - channel_.first_peer());
    });
    (user_.inter ? shape.remote_blocks : shape.blocks) = std::move(received);
    if (!user_.inter) return;
    shape.remote = &channel_.peers();
    shape.blocks = Blocks(user_.size, [&](int position) -> std::uint64_t {
      if (own_blocks_.empty()) return facts_.send.bytes;
      return own_blocks_[channel_.local().ranks()[position] - channel_.first_local()];
    });
  } else if (is_direct(shape.collective)) {
    const auto edges = [&](const SideFacts& side) {
      if (side.arity == Arity::one) return std::vector<Edge>{{shape.root, {0, side.bytes}}};
      std::vector<Edge> list;
      const Blocks blocks = by_rank(side);
      for (int peer = 0; side.arity != Arity::none && peer < user_.peers; ++peer) {
        list.push_back({peer, blocks[peer]});
      }
      return list;
    };
    shape.sends = edges(facts_.send);
    shape.receives = edges(facts_.receive);
  } else if (!has_one_vector(shape.collective)) {
    shape.blocks = by_rank(facts_.send);
  }
}

void Operation::find_contributors(Shape& shape, const Reduction& reduction) const {
  const std::byte* vector = input_.direct(0, shape.bytes);
  const IdleSegments mine = vector == nullptr
                                ? IdleSegments{}
                                : find_idle({vector, shape.bytes}, reduction.op, reduction.scalar);
  // Among many ranks, dense data should not pay for hearing from each.
  if (user_.size > 64) {
    std::int64_t anyone_idle = mine.any() != 0 ? 1 : 0;
    channel_.agree_on_maximum(nullptr, {&anyone_idle, 1});
    if (anyone_idle == 0) return;
  }
  std::vector<IdleSegments> all(user_.size);
  check(PMPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE,
                       channel_.comm()));
  const bool rooted = shape.collective == Collective::reduce;
  shape.parts = split_by_contributors(*shape.group, all, shape.bytes,
                                      rooted ? std::optional(shape.root) : std::nullopt);
}

Outcome Operation::run(const Call& call, const Action& action,
                       const std::optional<Reduction>& reduction) {
  const Element element = input_.size() > 0 ? input_.element() : output_.element();
  const Bound bound = bound_for(action, element, call.op);
  // A lossless sum rounds as the program has asked, like a native one.
  const FloatEnvironment environment(bound.allows_loss() ? FloatEnvironment::Rounding::standard
                                                         : FloatEnvironment::Rounding::as_program);

  Shape shape{call.collective};
  describe(shape);
  if (!call.inter &&
      (call.collective == Collective::reduce || call.collective == Collective::allreduce)) {
    find_contributors(shape, *reduction);
  }
  const Choice choice = choose(shape, call.bytes, action.algorithm, answers);
  shape.algorithm = choice.algorithm;
  shape.chunk_bytes = choice.chunk_for(action.chunk_bytes, action.codec, action.bound);
  shape.round_root = action.round_root && action.bound.allows_loss();

  const bool calls_mpi = on_device() || (reduction && reduction->calls_mpi);
  const Work work{.input = &input_,
                  .output = &output_,
                  .overlapping = overlaps(call.collective, facts_) || output_.overlaps_itself(),
                  .encoding = {action.codec, element, bound},
                  .reduction = reduction ? &*reduction : nullptr,
                  .threads = calls_mpi ? 1 : action.threads};
  const Plan plan = make_plan(shape, channel_.rank());
  Outcome outcome{shape.algorithm, codec_in_use(work.encoding), bound};
  try {
    // MPICH 4.0 raises the errors of MPI_Waitsome there, whatever the requests' communicator.
    std::optional<ErrorsReturn> quietly;
    if (!calls_may_overlap()) quietly.emplace(MPI_COMM_WORLD);
    const ScratchLease scratch;
    outcome.tally = run_plan(plan, work, channel_.transport(), channel_.slots(), *scratch);
  } catch (...) {
    channel_.transport().abandon();
    throw;
  }
  Runtime::get().count_call(outcome.algorithm, outcome.tally);
  return outcome;
}

}  // namespace venturi
