#include "shim/collectives/blocking/dispatch.h"

#include "compress/float_environment.h"
#include "shim/collectives/blocking/route.h"
#include "shim/collectives/call_team.h"
#include "shim/collectives/native.h"
#include "shim/collectives/operation.h"
#include "shim/comm/foreign.h"
#include "shim/runtime/runtime.h"

namespace venturi {
namespace {

using Clock = Recorder::Clock;

Outcome run_inline(const Invocation& call, const BlockingRoute& route) {
  const BlockingChannel& channel = route.state->channel();
  Operation operation(call, *route.spec, *channel.get(), route.state->configuration(), route.rule);
  const std::vector<Arguments> native_calls = operation.native_calls();
  operation.before_native_calls();
  for (const Arguments& native : native_calls) {
    const FloatEnvironment untrapped(FloatEnvironment::Rounding::as_program);
    const NativeWait wait = channel.watch(call.collective(), Awaited::agreement);
    check_raised(call_native(native));
  }
  return operation.run(route.path);
}

void record(Runtime& runtime, const Invocation& call, const BlockingRoute& route,
            const Outcome& outcome, bool succeeded, Clock::time_point start) {
  const Job& job = runtime.job();
  const Communicator* const known = route.spec ? nullptr : Communicator::find(call.user.comm);
  const BlockingState* const state =
      known != nullptr ? known->find_state<BlockingState>() : route.state;
  const Settings& settings =
      state != nullptr ? state->settings() : runtime.configuration()->settings;
  const Call described =
      route.spec
          ? route.spec->call
          : describe_call(call, Form::blocking, job,
                          known != nullptr ? known->nodes(job, Form::blocking) : std::nullopt);
  // Afterwards, when native MPI has accepted the buffers. A reduction in place shows its result.
  const bool sampled = settings.mode == Mode::observe && succeeded && call.valid &&
                       call.send.bytes >= Recorder::worth_sampling;
  runtime.recorder().record({described, route.reason, route.rule, outcome}, start, settings.policy,
                            sampled ? call.send.stream() : UserBuffer());
}

/// For a call that needs more than a jump to native MPI: it is accelerated, timed or recorded.
[[gnu::noinline]] int execute(Runtime& runtime, const Invocation& call, const BlockingRoute& route,
                              Clock::time_point start) {
  const bool on_trial = route.turn.trial != nullptr;
  const bool accelerated = route.reason == Reason::accelerated;
  const Clock::time_point trial_start = on_trial ? Clock::now() : Clock::time_point();
  const Outcome outcome = accelerated ? run_inline(call, route) : Outcome();
  const int result = accelerated ? MPI_SUCCESS : call_native(call.arguments);
  if (route.announcements != nullptr) route.announcements->accept_offers();
  if (on_trial) {
    CallTeam(call, Form::blocking, *route.state->channel().get(), {})
        .finish_trial(route.turn, Clock::now() - trial_start + route.time_for_notes,
                      runtime.recorder());
  }
  if (accelerated || runtime.recorder().recording()) {
    record(runtime, call, route, outcome, result == MPI_SUCCESS, start);
  }
  return result;
}

}  // namespace

// Small calls feel every instruction here, and every page: hence the `hot` marks on this path.
std::optional<int> dispatch(const Arguments& arguments) {
  Runtime* const runtime = Runtime::running();
  if (runtime == nullptr) note_missing_init();
  if (runtime == nullptr || arguments.comm == MPI_COMM_NULL) return std::nullopt;
  if (is_thread_communicator(arguments.comm)) return std::nullopt;

  const bool recording = runtime->recorder().recording();
  const Clock::time_point start = recording ? Clock::now() : Clock::time_point();
  const Invocation call(arguments, runtime->job());
  const BlockingRoute route = route_blocking_call(call, runtime->job(), runtime->configuration());
  if (route.reason != Reason::accelerated && route.turn.trial == nullptr &&
      route.announcements == nullptr && !recording) {
    return std::nullopt;
  }
  return execute(*runtime, call, route, start);
}

}  // namespace venturi
