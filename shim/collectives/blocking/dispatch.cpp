#include "shim/collectives/blocking/dispatch.h"

#include <new>

#include "compress/float_environment.h"
#include "shim/collectives/native.h"
#include "shim/collectives/verify.h"
#include "shim/comm/attribute.h"
#include "shim/comm/foreign.h"
#include "shim/collectives/call_team.h"
#include "shim/collectives/blocking/route.h"
#include "shim/runtime/runtime.h"

namespace venturi {
namespace {

using Clock = Recorder::Clock;

/// A call that needs more than a jump to native MPI: it is accelerated, timed or recorded.
class Execution {
 public:
  Execution(Runtime& runtime, const Invocation& call, const CallRoute& route)
      : runtime_(runtime), call_(call), route_(route) {}

  int run() {
    const Clock::time_point start = on_trial() ? Clock::now() : Clock::time_point();
    if (route_.reason == Reason::accelerated) {
      accelerate();
    } else {
      result_ = call_native(call_.arguments);
    }
    if (route_.announcements != nullptr) route_.announcements->accept_offers();
    if (on_trial()) finish_trial(Clock::now() - start + route_.time_for_notes);
    return result_;
  }

  void record(Clock::time_point start) const {
    RouteCache* const cache =
        route_.cache != nullptr ? route_.cache : Attribute<RouteCache>::find(call_.user.comm);
    const Settings& settings =
        cache != nullptr ? cache->settings() : runtime_.configuration()->settings;
    CallRecord entry =
        record_of(route_.spec ? route_.spec->call : describe_call(call_, runtime_.job(), cache),
                  route_.reason, route_.rule, outcome_, largest_error_);
    if (const Decision decision = decide(settings.policy, entry.call);
        entry.reason == Reason::small && !decision.accelerated()) {
      entry.reason = decision.reason;
      entry.rule = decision.rule;
    }
    // Afterwards, when native MPI has accepted the buffers. A reduction in place shows its result.
    const bool sampled = settings.mode == Mode::observe && result_ == MPI_SUCCESS && call_.valid &&
                         call_.send.bytes >= worth_sampling;
    const UserBuffer input = sampled ? call_.send.stream() : UserBuffer();
    std::vector<std::byte> room;
    runtime_.recorder().record(entry, start, settings.policy, input.element(), input.sample(room));
  }

 private:
  [[nodiscard]] bool on_trial() const { return route_.turn.trial != nullptr; }
  [[nodiscard]] Channel& channel() const { return *route_.cache->context().channel(); }

  void call_for_the_rest(const Arguments& rest) const {
    const NativeWait wait = route_.cache->context().watch(call_.collective(), Awaited::agreement);
    check_raised(call_native(rest));
  }

  void accelerate() {
    const TransferSpec& spec = *route_.spec;
    Transfer transfer(call_, channel());
    std::optional<Verification> verification;
    // Some ranks may make the native call, so the others make it for what we do not carry.
    if (route_.cache->settings().mode == Mode::verify) {
      verification.emplace(call_, spec, transfer);
      verification->before_native_calls();
      const FloatEnvironment untrapped(FloatEnvironment::Rounding::as_program);
      for (const Arguments& native : verification->native_calls()) {
        check_raised(call_native(native));
      }
      verification->after_native_calls(channel());
    } else if (is_routed_by_edge(call_.collective())) {
      call_for_the_rest(without_edges(call_, spec.edges));
    } else if (call_.has_bystanders()) {
      call_for_the_rest(call_for_bystanders(call_));
    }
    outcome_ = transfer.run(spec);
    runtime_.count_call(outcome_);
    if (verification) largest_error_ = verification->judge();
  }

  void finish_trial(Race::Duration time) {
    runtime_.count_trial();
    CallTeam team(call_, runtime_.job(), channel());
    if (const auto result = Learner::finish(route_.turn, time, team)) {
      runtime_.recorder().learn(*result);
    }
  }

  Runtime& runtime_;
  const Invocation& call_;
  const CallRoute& route_;
  int result_ = MPI_SUCCESS;
  Outcome outcome_;
  double largest_error_ = 0;
};

[[gnu::noinline]] int execute(Runtime& runtime, const Invocation& call, const CallRoute& route,
                              Clock::time_point start) {
  Execution execution(runtime, call, route);
  const int result = execution.run();
  if (runtime.recorder().recording()) execution.record(start);
  return result;
}

/// Small calls feel every instruction here, and every page: hence the `hot` marks on this path.
std::optional<int> take(Runtime& runtime, const Arguments& arguments) {
  const bool recording = runtime.recorder().recording();
  const Clock::time_point start = recording ? Clock::now() : Clock::time_point();
  const Invocation call(arguments, runtime.job());
  const CallRoute route = select_route(call, runtime.job(), runtime.configuration());
  if (route.reason != Reason::accelerated && route.turn.trial == nullptr &&
      route.announcements == nullptr && !recording) {
    return std::nullopt;
  }
  return execute(runtime, call, route, start);
}

}  // namespace

CallRecord record_of(const Call& call, Reason reason, int rule, const Outcome& outcome,
                     double largest_error) {
  return {.call = call,
          .reason = reason,
          .rule = rule,
          .algorithm = outcome.algorithm,
          .codec = outcome.codec,
          .bound = outcome.bound,
          .codec_time = outcome.tally.codec_time,
          .raw_bytes = outcome.tally.raw_bytes,
          .wire_bytes = outcome.tally.wire_bytes,
          .largest_error = largest_error,
          .shared_chunks = outcome.tally.shared_chunks,
          .missed_chunks = outcome.tally.missed_chunks};
}

std::optional<int> dispatch(const Arguments& arguments) {
  Runtime* const runtime = Runtime::running();
  if (runtime == nullptr) note_missing_init();
  if (runtime == nullptr || arguments.comm == MPI_COMM_NULL) return std::nullopt;
  if (is_thread_communicator(arguments.comm)) return std::nullopt;
  int error = MPI_SUCCESS;
  try {
    return take(*runtime, arguments);
  } catch (const RaisedError& raised) {
    return raised.code;
  } catch (const MpiError& failure) {
    error = failure.code;
  } catch (const std::bad_alloc&) {
    error = MPI_ERR_NO_MEM;
  }
  PMPI_Comm_call_errhandler(arguments.comm, error);
  return error;
}

}  // namespace venturi
