#include "shim/collectives/nonblocking/started_call.h"

#include <utility>

#include "compress/float_environment.h"
#include "shim/collectives/call_team.h"
#include "shim/collectives/nonblocking/edge_sizes.h"
#include "shim/implementation.h"
#include "shim/progress/progress.h"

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

}  // namespace

StartedCall::StartedCall(Runtime& runtime, const Invocation& call, StartRoute route,
                         std::shared_ptr<Pairing> pairing, const Initiation& initiation)
    : WatchedCall(call),
      runtime_(runtime),
      configuration_(runtime.configuration()),
      shared_(route.state->channel),
      error_handler_(route.state->error_handler),
      pairing_(std::move(pairing)),
      persistent_(initiation.persistent),
      route_(std::move(route)),
      arguments_(with_own_arrays(call)),
      call_(arguments_, runtime.job()),
      operation_(call_, route_.spec, shared_->channel, *configuration_, route_.chosen.rule) {
  if (route_.own_blocks) operation_.find_site_in_every_rule();
  const std::vector<Arguments> calls = operation_.native_calls();
  if (!initiation.persistent) note_start();
  for (const Arguments& native : calls) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_raised(start_native(native, {initiation.persistent, initiation.info, &request}));
    native_requests_.push_back(request);
  }
}

StartedCall::~StartedCall() {
  finish();
  for (MPI_Request& request : native_requests_) {
    if (request != MPI_REQUEST_NULL) PMPI_Request_free(&request);
  }
}

void StartedCall::note_start() {
  std::fegetenv(&float_environment_);
  error_ = MPI_SUCCESS;
  error_is_raised_ = false;
  native_done_ = 0;
  operation_.before_native_calls();
}

void StartedCall::note_native_error(int error) {
  if (error == MPI_SUCCESS) return;
  error_ = error;
  error_is_raised_ = true;
}

void StartedCall::restart() {
  finish();
  note_start();
  for (MPI_Request& request : native_requests_) note_native_error(PMPI_Start(&request));
  if (error_ != MPI_SUCCESS) native_done_ = native_requests_.size();
}

bool StartedCall::ready() noexcept {
  for (bool done = false; native_done_ < native_requests_.size(); ++native_done_) {
    note_native_error(peek(native_requests_[native_done_], done));
    if (!done) return false;
  }
  return shared_->connect();
}

std::int64_t StartedCall::size() const noexcept {
  const bool is_alike =
      !is_routed_by_edge(call_.collective()) && !has_listed_counts(call_.collective());
  return is_alike ? std::int64_t(call_.bytes) : 0;
}

void StartedCall::run(Order order) noexcept {
  FailureNotices& notices = shared_->notices;
  notices.begin_call(order.time);
  end_wait();
  // If the ranks have passed different amounts of data, all of them know it and none sends any.
  const int error = order.sizes_agree ? transfer_or_break_off() : MPI_ERR_TRUNCATE;
  // As in native MPI, a rank that only sends does not learn of its receivers' trouble.
  const bool concerns_others_only =
      (!order.sizes_agree || notices.has_failed_elsewhere()) && call_.receive.bytes == 0;
  if (error_ == MPI_SUCCESS && !concerns_others_only) error_ = error;
  const int outcome = error_;
  needs_finish_ = true;
  complete_(outcome);
}

Failure StartedCall::finish() noexcept {
  if (!needs_finish_.exchange(false)) return {};
  for (MPI_Request& request : native_requests_) {
    if (request != MPI_REQUEST_NULL) note_native_error(PMPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  if (error_ == MPI_SUCCESS || error_is_raised_) return {error_};
  // The Wait that raises it keeps this call until it returns.
  return {error_, [this](int /*returned*/) {
            // Where this MPI raises the error of a nonblocking collective of its own.
            if (is_open_mpi_4_or_older()) {
              PMPI_Comm_call_errhandler(MPI_COMM_WORLD, error_);
            } else {
              error_handler_->raise(error_);
            }
          }};
}

int StartedCall::transfer_or_break_off() noexcept {
  int& failure = shared_->failure;
  try {
    if (failure == MPI_SUCCESS) transfer();
  } catch (const std::exception& error) {
    failure = error_code_for(error);
  }
  if (failure == MPI_SUCCESS) return failure;
  shared_->channel.transport().abandon();
  if (!shared_->notices.has_failed_elsewhere()) shared_->notices.announce(*shared_->members);
  return failure;
}

/// A persistent call does so only when it first runs.
void StartedCall::ask_for_sizes() {
  const EdgeFilter is_large = std::exchange(route_.is_large, {});
  Edges& edges = route_.spec.edges;
  if (!route_.own_blocks) {
    cut_to_messages(edges, shared_->channel.transport());
  } else if (try_to_merge(std::move(*route_.own_blocks))) {
    return;
  }
  route_.spec.small_edges = split_by_size(edges, is_large);
}

/// If the call is not merged, its edges are cut to their messages.
bool StartedCall::try_to_merge(OwnBlocks own_blocks) {
  const Router& router = *configuration_->router;
  TransferSpec& spec = route_.spec;
  const int widest_node = shared_->channel.local().widest_node();
  // Later runs of a persistent call keep the sizes, and could not do without their attachments.
  const std::optional<Route> expected =
      !persistent_ && shared_->forecast.is_trusted()
          ? router.expected_route_of_merging_sender(spec.call, widest_node)
          : std::nullopt;
  const bool attaches = expected && expected->timed == Timed::nothing;
  std::shared_ptr<AgreedSizes> sizes =
      agree_on_sizes(std::move(own_blocks),
                     attaches ? operation_.attachment(*expected) : Attachment(), shared_->channel);

  const std::optional<Route> whole = router.merged_route(spec.call, sizes->all, widest_node);
  shared_->forecast.note(*sizes, whole.has_value());
  if (!whole) {
    cut_to_messages(spec.edges, *sizes);
    return false;
  }
  route_.chosen = router.route_of_merging_sender(spec.call, *whole);
  configuration_->note_match(route_.chosen.rule);
  spec.call.merged = true;
  spec.action = route_.chosen.action;
  operation_.change_rule(route_.chosen.rule);
  spec.sizes = std::move(sizes);
  return true;
}

void StartedCall::transfer() {
  const FloatEnvironment restored_afterwards;
  std::fesetenv(&float_environment_);
  const FloatEnvironment untrapped(FloatEnvironment::Rounding::as_program);
  Channel& channel = shared_->channel;
  TransferSpec& spec = route_.spec;
  channel.transport().serve(call_.collective(), Form::nonblocking);
  if (pairing_) std::exchange(pairing_, nullptr)->sort(spec.edges.received);
  const Clock::time_point start = Clock::now();
  if (route_.is_large) ask_for_sizes();

  const bool follows_its_rule = operation_.follows_its_rule();
  CallTeam team(
      call_, Form::nonblocking, channel, [this] { return operation_.input(); },
      route_.chosen.bounded);
  const Learner::Turn turn = follows_its_rule && route_.chosen.timed != Timed::nothing
                                 ? shared_->learner.begin(team.kind(false), spec.call, team)
                                 : Learner::Turn();
  const Clock::time_point trial_start = Clock::now();
  const Outcome outcome = operation_.run(turn.path);
  team.finish_trial(turn, Clock::now() - trial_start, outcome.tally, runtime_.recorder());
  runtime_.recorder().record({spec.call, follows_its_rule ? Reason::accelerated : Reason::small,
                              route_.chosen.rule, outcome},
                             start, configuration_->settings.policy);
}

}  // namespace venturi::nonblocking
