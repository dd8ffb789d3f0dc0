#include "shim/collectives/nonblocking/started_call.h"

#include "compress/float_environment.h"
#include "shim/collectives/rooted.h"
#include "shim/implementation.h"
#include "shim/collectives/nonblocking/edge_sizes.h"
#include "shim/progress/progress.h"
#include "shim/collectives/blocking/dispatch.h"

namespace venturi::nonblocking {
namespace {

using Clock = Recorder::Clock;

/// Language bindings often pass arrays that live no longer than the start call.
OwnedArguments with_own_arrays(const Invocation& call) {
  OwnedArguments owned(call.arguments);
  for (const Layout* layout : {&call.send, &call.receive}) {
    if (layout->kind != BlockCount::listed || layout->blocks == 0) continue;
    Side& side = layout->side == &call.arguments.send ? owned.send : owned.receive;
    for (Numbers* numbers : {&side.counts, &side.offsets}) {
      if (!*numbers) continue;
      NumberList& copy = owned.keep(NumberList());
      for (int block = 0; block < layout->blocks; ++block) copy.push_back((*numbers)[block]);
      *numbers = copy.view(numbers->wide());
    }
    if (side.types != nullptr) {
      side.types = owned.keep(std::vector(side.types, side.types + layout->blocks)).data();
    }
  }
  // Their one array describes both buffers.
  if (is_reduction(call.collective())) owned.receive.counts = owned.send.counts;
  return owned;
}

OwnedArguments start_for_bystanders(const Invocation& call) {
  OwnedArguments owned(call_for_bystanders(call));
  // Open MPI and Intel MPI skip an empty call, and would then number later ones otherwise than the
  // bystanders do.
  for (Side* side : {&owned.send, &owned.receive}) {
    side->buffer = owned.keep(std::vector<std::byte>(cut_alignment)).data();
    side->count = 1;
    if (!is_reduction(call.collective())) side->type = MPI_BYTE;
  }
  return owned;
}

OwnedArguments start_without_edges(const Invocation& call, const Edges& edges) {
  OwnedArguments rest = without_edges(call, edges);
  // Open MPI also skips an empty exchange that is in place. There a rank's own block is never
  // touched, so it may as well have a value.
  if (!is_open_mpi() || !call.in_place || is_rooted(call.collective())) return rest;
  Side& side = rest.receive;
  NumberList& counts = rest.keep(NumberList());
  for (int block = 0; block < call.receive.blocks; ++block) {
    counts.push_back(block == call.user.rank ? 1 : side.counts[block]);
  }
  side.counts = counts.view(rest.large);
  if (side.types != nullptr) {
    auto& types = rest.keep(std::vector(side.types, side.types + call.receive.blocks));
    types[call.user.rank] = MPI_BYTE;
    side.types = types.data();
  }
  return rest;
}

/// Unlike CallTeam, it needs none of the user's handles.
class TransferTeam final : public Learner::Team {
 public:
  TransferTeam(const Invocation& call, const Transfer& transfer, Channel& channel, bool bounded)
      : call_(call), input_(transfer.input()), channel_(channel), bounded_(bounded) {}

  void agree_on_maximum(std::span<std::int64_t> values) override {
    // Ranks without a large edge are not here. The codec is each sender's own choice.
    if (is_routed_by_edge(call_.collective())) return;
    const std::optional<Group> team = participants(call_, channel_);
    channel_.agree_on_maximum(team ? &*team : nullptr, values);
  }

  bool data_compressible() override {
    if (bounded_ && is_floating(input_.element())) return true;
    std::vector<std::byte> room;
    const ConstBytes sample = input_.sample(room);
    const ScratchLease scratch;
    return !sample.empty() &&
           looks_compressible(input_.element(), sample, scratch->workers.workspace());
  }

 private:
  const Invocation& call_;
  const UserBuffer& input_;
  Channel& channel_;
  bool bounded_;
};

}  // namespace

PendingCall::PendingCall(Runtime& runtime, const Invocation& call, StartRoute route,
                         std::shared_ptr<Pairing> pairing, const Initiation& initiation)
    : WatchedOperation(call),
      runtime_(runtime),
      configuration_(runtime.configuration()),
      shared_(route.state->channel),
      error_handler_(route.state->error_handler),
      pairing_(std::move(pairing)),
      route_(std::move(route)),
      arguments_(with_own_arrays(call)),
      call_(arguments_, runtime.job()),
      transfer_(call_, shared_->channel) {
  const std::vector<Arguments> calls = native_calls();
  if (!initiation.persistent) note_start();
  for (const Arguments& native : calls) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_raised(start_native(native, {initiation.persistent, initiation.info, &request}));
    native_requests_.push_back(request);
  }
}

PendingCall::~PendingCall() {
  finish();
  for (MPI_Request& request : native_requests_) {
    if (request != MPI_REQUEST_NULL) PMPI_Request_free(&request);
  }
}

/// Some ranks may make the native call, so the others make it for what we do not carry.
std::vector<Arguments> PendingCall::native_calls() {
  if (configuration_->settings.mode == Mode::verify) {
    verification_.emplace(call_, route_.spec, transfer_);
    // Bystanders make one call, and would fall out of step.
    if (!call_.has_bystanders() || verification_->native_calls().size() == 1) {
      return verification_->native_calls();
    }
    verification_.reset();
  }
  if (call_.has_bystanders()) {
    remainder_ = start_for_bystanders(call_);
  } else if (is_routed_by_edge(call_.collective())) {
    remainder_ = start_without_edges(call_, route_.spec.edges);
  } else {
    return {};
  }
  return {remainder_};
}

void PendingCall::note_start() {
  std::fegetenv(&float_environment_);
  failure_ = {};
  native_done_ = 0;
  if (verification_) verification_->before_native_calls();
}

void PendingCall::restart() {
  finish();
  note_start();
  for (MPI_Request& request : native_requests_) {
    if (const int code = PMPI_Start(&request); code != MPI_SUCCESS) {
      failure_ = {code, true};
      native_done_ = native_requests_.size();
    }
  }
}

bool PendingCall::ready() noexcept {
  for (bool done = false; native_done_ < native_requests_.size(); ++native_done_) {
    const int code = peek(native_requests_[native_done_], done);
    if (code != MPI_SUCCESS) failure_ = {code, true};
    if (!done) return false;
  }
  return shared_->connect();
}

std::int64_t PendingCall::size() const noexcept {
  const bool is_alike =
      !is_routed_by_edge(call_.collective()) && !has_listed_counts(call_.collective());
  return is_alike ? std::int64_t(call_.bytes) : 0;
}

void PendingCall::run(Order order) noexcept {
  FailureNotices& notices = shared_->notices;
  notices.begin_call(order.time);
  end_wait();
  // If the ranks have passed different amounts of data, all of them know it and none sends any.
  const int error = order.sizes_agree ? transfer_or_break_off() : MPI_ERR_TRUNCATE;
  // As in native MPI, a rank that only sends does not learn of its receivers' trouble.
  const bool concerns_others_only =
      (!order.sizes_agree || notices.has_failed_elsewhere()) && call_.receive.bytes == 0;
  if (failure_.code == MPI_SUCCESS && !concerns_others_only) failure_ = {error};
  needs_finish_ = true;
  complete_();
}

PendingCall::Failure PendingCall::finish() noexcept {
  if (!needs_finish_.exchange(false)) return {};
  for (MPI_Request& request : native_requests_) {
    if (request == MPI_REQUEST_NULL) continue;
    const int code = PMPI_Wait(&request, MPI_STATUS_IGNORE);
    if (code != MPI_SUCCESS) failure_ = {code, true};
  }
  return failure_;
}

int PendingCall::transfer_or_break_off() noexcept {
  int& failure = shared_->failure;
  try {
    if (failure == MPI_SUCCESS) transfer();
  } catch (const MpiError& error) {
    failure = error.code;
  } catch (const std::bad_alloc&) {
    failure = MPI_ERR_NO_MEM;
  } catch (const std::exception&) {
    failure = MPI_ERR_INTERN;
  }
  if (failure == MPI_SUCCESS) return failure;
  shared_->channel.transport().abandon();
  if (!shared_->notices.has_failed_elsewhere()) shared_->notices.announce(*shared_->members);
  return failure;
}

void PendingCall::transfer() {
  const FloatEnvironment restored_afterwards;
  std::fesetenv(&float_environment_);
  const FloatEnvironment untrapped(FloatEnvironment::Rounding::as_program);
  Channel& channel = shared_->channel;
  TransferSpec& spec = route_.spec;
  channel.transport().serve(call_.collective(), Form::nonblocking);
  if (pairing_) std::exchange(pairing_, nullptr)->sort(spec.edges.received);
  if (const EdgeFilter is_large = std::exchange(route_.is_large, {})) {
    small_edges_ = split_by_size(spec.edges, is_large, channel.transport());
  }
  if (verification_) verification_->after_native_calls(channel);

  const Clock::time_point start = Clock::now();
  if (!small_edges_.empty()) send_small_edges();
  if (is_routed_by_edge(call_.collective()) && spec.edges.empty()) {
    return record(Reason::small, {}, start);
  }
  const Action of_rule = spec.action;
  const bool bounded = !of_rule.reproducible && of_rule.bound.allows_loss();
  TransferTeam team(call_, transfer_, channel, bounded);
  Learner::Turn turn;
  if (route_.raced) {
    const int root = call_.has_bystanders() ? root_rank(call_, channel) : 0;
    turn = shared_->learner.begin({call_.collective(), false, root, bounded}, spec.call, team);
  }
  if (turn.path == Path::raw) {
    spec.action.codec = Codec::raw;
    if (bounded) spec.action.bound = {};
  }
  const Clock::time_point trial_start = Clock::now();
  const Outcome outcome = transfer_.run(spec);
  // A persistent call runs again.
  spec.action = of_rule;
  runtime_.count_call(outcome);
  if (turn.trial != nullptr) {
    runtime_.count_trial();
    const auto result = Learner::finish(turn, Clock::now() - trial_start, team);
    if (result) runtime_.recorder().learn(*result);
  }

  record(Reason::accelerated, outcome, start);
}

void PendingCall::send_small_edges() {
  TransferSpec exact{route_.spec.call};
  exact.action = {.codec = Codec::raw, .chunk_bytes = route_.spec.action.chunk_bytes};
  exact.edges = small_edges_;
  transfer_.run(exact);
}

/// In verify mode it judges the result first.
void PendingCall::record(Reason reason, const Outcome& outcome, Clock::time_point start) const {
  const double largest_error = verification_ ? verification_->judge() : 0;
  if (!runtime_.recorder().recording()) return;
  runtime_.recorder().record(
      record_of(route_.spec.call, reason, route_.rule, outcome, largest_error), start,
      configuration_->settings.policy, Element::bytes, {});
}

}  // namespace venturi::nonblocking
