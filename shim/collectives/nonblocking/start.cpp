#include "shim/collectives/nonblocking/start.h"

#include <stdexcept>

#include "shim/collectives/nonblocking/started_call.h"
#include "shim/comm/foreign.h"
#include "shim/datatype/predefined.h"
#include "shim/log.h"
#include "shim/requests/generalized_request.h"
#include "shim/requests/request_table.h"

namespace venturi::nonblocking {
namespace {

/// Where a call stands among those that its ranks start in the same order.
struct Place {
  std::shared_ptr<Queue> queue;
  /// Only for a persistent call.
  std::shared_ptr<QueueLink> link;
  std::shared_ptr<Pairing> pairing;
};

bool is_user_op(MPI_Op op) {
  const std::array other_predefined{MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL};
  return !op_of(op) && std::ranges::count(other_predefined, op) == 0;
}

int call_mpi(const Arguments& arguments, const Initiation& initiation) {
  return initiation.native ? initiation.native() : start_native(arguments, initiation);
}

/// For a persistent request: does `action` after each native start.
RequestTable::Start after_each_start(std::function<void()> action) {
  return [action = std::move(action)](const auto& start_natively) -> MPI_Request {
    start_natively();
    try {
      if (action) action();
    } catch (const std::exception& failure) {
      // MPI has taken the request for started, and nothing would end it.
      stop_job(std::string("cannot start a persistent collective: ") + failure.what());
    }
    return MPI_REQUEST_NULL;
  };
}

/// Makes the `native` call, and keeps track of its request if that is needed.
int follow_native(MPI_Op op, const Initiation& initiation, const auto& native,
                  std::function<void()> on_start = {}) {
  RequestTable::Entry entry{.has_user_op = Worker::of_process() != nullptr && is_user_op(op)};
  if (!entry.has_user_op && !on_start) return native();
  if (initiation.persistent) {
    entry.start = after_each_start(std::move(on_start));
  } else {
    entry.progress = std::make_unique<ProgressLeftToProgram>();
  }
  const int result = native();
  if (result == MPI_SUCCESS) RequestTable::add(*initiation.request, std::move(entry));
  return result;
}

class Start {
 public:
  Start(Runtime& runtime, Service& service, const Arguments& arguments,
        const Initiation& initiation)
      : runtime_(runtime),
        service_(service),
        initiation_(initiation),
        call_(arguments, runtime.job()),
        route_(
            route_start_call(call_, runtime.job(), *runtime.configuration(), service.obstacle())) {}

  int run() {
    if (route_.queued) find_place();
    if (route_.reason != Reason::accelerated) return leave_native();
    accelerate();
    return MPI_SUCCESS;
  }

 private:
  void open_queue(NonblockingState& state) const {
    MPI_Comm comm = runtime_.job().comm();
    if (call_.user.comm == MPI_COMM_WORLD) {
      state.queue = std::make_shared<Queue>(std::make_shared<QueueLink>(comm, state.members));
      return;
    }
    // If MPI has no tags left, those of MPI_COMM_WORLD do as long as no call fails.
    state.tags.emplace(
        TagSpace::take(TagSpace::Width::channel).value_or(TagSpace::of_nonblocking_calls()));
    state.link = std::make_shared<QueueLink>(comm, state.members, true, state.tags->first());
    state.queue = std::make_shared<Queue>(state.link);
    // An empty entry makes the worker finish the link's Iallgather, even if this call goes
    // natively.
    service_.worker().submit(state.queue, nullptr);
  }

  void find_place() {
    NonblockingState& state = *route_.state;
    if (!state.queue) open_queue(state);
    std::shared_ptr<Pairing>& kept_pairing = state.pairings.at(std::size_t(call_.collective()));
    if (initiation_.persistent) {
      // Ranks may start persistent calls in any order, so each has a queue of its own.
      place_.link = std::make_shared<QueueLink>(runtime_.job().comm(), state.members,
                                                route_.reason == Reason::accelerated);
      place_.queue = std::make_shared<Queue>(place_.link);
      service_.worker().submit(place_.queue, nullptr);
    } else {
      place_ = {state.queue, nullptr, kept_pairing};
    }
    if (needs_pairing(call_.collective()) && !place_.pairing) {
      place_.pairing = std::make_shared<Pairing>(call_);
      service_.worker().submit(place_.queue, place_.pairing);
    }
    if (!initiation_.persistent) kept_pairing = place_.pairing;
  }

  void accelerate() {
    NonblockingState& state = *route_.state;
    if (!state.channel) {
      state.channel = std::make_shared<NonblockingChannel>(runtime_.job(), state, service_);
    }
    const auto started = std::make_shared<StartedCall>(runtime_, call_, std::move(route_),
                                                       place_.pairing, initiation_);
    RequestTable::Entry entry{.call = started,
                              .finish = [call = started.get()] { return call->finish(); }};
    MPI_Request& request = *initiation_.request;
    if (initiation_.persistent) {
      request = make_persistent_request(*started);
      entry.start = after_each_start([started, queue = place_.queue] {
        Worker* const worker = Worker::of_process();
        if (worker == nullptr) throw std::logic_error("MPI_Finalize has ended its thread");
        started->restart();
        worker->submit(queue, started);
      });
    } else {
      const std::shared_ptr generalized = GeneralizedRequest::start_for_collective();
      started->on_completion([generalized](int error) { generalized->complete(error); });
      request = generalized->handle();
    }
    RequestTable::add(request, std::move(entry));
    if (!initiation_.persistent) service_.worker().submit(place_.queue, started);
  }

  /// A generalized request cannot be persistent. This is a persistent receive, which the worker
  /// ends with a message to its own rank.
  MPI_Request make_persistent_request(StartedCall& started) const {
    MPI_Comm comm = runtime_.job().comm();
    const int tag = place_.link->self_tag();
    MPI_Request request = MPI_REQUEST_NULL;
    check(PMPI_Recv_init(nullptr, 0, MPI_BYTE, job_rank(), tag, comm, &request));
    started.on_completion([comm, tag](int /*error*/) {
      // A blocking send could make progress.
      MPI_Request sent = MPI_REQUEST_NULL;
      if (PMPI_Isend(nullptr, 0, MPI_BYTE, job_rank(), tag, comm, &sent) != MPI_SUCCESS) {
        stop_job("cannot complete a persistent collective");
      }
      PMPI_Request_free(&sent);
    });
    return request;
  }

  int leave_native() {
    Worker& worker = service_.worker();
    const std::function<void()> record = recording();
    // Before MPI owns the buffers.
    if (record && !initiation_.persistent) record();
    std::function<void()> on_start;
    if (initiation_.persistent && (record || place_.queue)) {
      on_start = [&worker, record, place = place_] {
        if (record) record();
        if (place.queue && !place.link->unused()) worker.submit(place.queue, nullptr);
      };
    }
    const int result = follow_native(
        is_reduction(call_.collective()) ? call_.arguments.op : MPI_OP_NULL, initiation_,
        [&] { return call_mpi(call_.arguments, initiation_); }, std::move(on_start));
    // The program may repeat a call that MPI has refused, and the other ranks then see only one.
    if (result == MPI_SUCCESS && !initiation_.persistent && place_.queue) {
      worker.submit(place_.queue, nullptr);
    }
    return result;
  }

  /// Records one start of a native call. Empty if nothing is recorded.
  [[nodiscard]] std::function<void()> recording() const {
    if (!runtime_.recorder().recording()) return {};
    const bool sampled = service_.obstacle() == Reason::observing && call_.valid &&
                         call_.send.bytes >= Recorder::worth_sampling &&
                         call_.acceptable(runtime_.job());
    return [entry = Recorder::Entry{route_.spec.call,
                                    route_.reason,
                                    route_.chosen.rule,
                                    {},
                                    runtime_.recorder().callers_for(route_.reason)},
            input = sampled ? call_.send.stream() : UserBuffer(),
            configuration = runtime_.configuration()] {
      Runtime* const runtime = Runtime::running();
      if (runtime == nullptr) return;
      runtime->recorder().record(entry, Recorder::Clock::now(), configuration->settings.policy,
                                 input);
    };
  }

  Runtime& runtime_;
  Service& service_;
  const Initiation& initiation_;
  Invocation call_;
  StartRoute route_;
  Place place_;
};

}  // namespace

int start(const Arguments& arguments, const Initiation& initiation) {
  Service* const service = Service::running();
  Runtime* const runtime = Runtime::running();
  if (service == nullptr || runtime == nullptr || arguments.comm == MPI_COMM_NULL ||
      initiation.request == nullptr || is_thread_communicator(arguments.comm)) {
    return call_mpi(arguments, initiation);
  }
  return Start(*runtime, *service, arguments, initiation).run();
}

int start_scan(MPI_Op op, const Initiation& initiation) {
  return follow_native(op, initiation, initiation.native);
}

bool has_queue(MPI_Comm comm) {
  const Communicator* const known =
      Worker::of_process() != nullptr ? Communicator::find(comm) : nullptr;
  const auto* const state = known != nullptr ? known->find_state<NonblockingState>() : nullptr;
  return state != nullptr && state->queue;
}

}  // namespace venturi::nonblocking
