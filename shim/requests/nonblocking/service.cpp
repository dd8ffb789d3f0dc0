#include "shim/requests/nonblocking/service.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "compress/float_environment.h"
#include "shim/comm/first_rank_where.h"
#include "shim/loader/environment.h"
#include "shim/log.h"
#include "shim/select/dispatch.h"

namespace venturi::nonblocking {
namespace {

enum class Need : std::uint8_t { nothing, entry_points, threads };

/// Rank 0 cannot hand the policy on before MPI_Init, so this rank reads it, unless a variable
/// settles the matter or the file is a pipe that can be read only once.
Settings settings_before_init() {
  const char* const path = std::getenv("VENTURI_POLICY");
  struct stat file {};
  const bool skips_file = !loader::setting("VENTURI_NONBLOCKING").empty() ||
                          loader::setting_is("VENTURI_MODE", "observe") ||
                          (path != nullptr && stat(path, &file) == 0 && !S_ISREG(file.st_mode));
  try {
    if (!skips_file) return load_settings(environ);
  } catch (const ConfigError&) {
    // MPI_Init reports it, if the file is not just missing on this node.
  }
  try {
    return load_settings(environ, "version = 1");
  } catch (const ConfigError&) {
    return {};
  }
}

Need need() {
  static const Need found = [] {
    const FloatEnvironment standard;
    Settings settings = settings_before_init();
    settings.resolve(this_program(), std::nullopt);
    if (settings.mode == Mode::observe) return Need::entry_points;
    return takes(settings.policy, Form::nonblocking) ? Need::threads : Need::nothing;
  }();
  return found;
}

/// As MPI does for a generalized request.
void raise_on_world(MPI_Comm* /*comm*/, int* error, ...) {
  PMPI_Comm_call_errhandler(MPI_COMM_WORLD, *error);
}

bool all_ranks_have_threads(const Job& job) {
  int level = MPI_THREAD_SINGLE;
  check_raised(PMPI_Query_thread(&level));
  const bool has_threads = wants_threads() && level == MPI_THREAD_MULTIPLE;
  const std::optional<int> speaker = first_rank_where(!has_threads, job.comm());
  if (const int rank = job.world().rank; speaker == rank) {
    say("nonblocking collectives stay native, since " +
        (wants_threads()
             ? fmt::format("MPI did not give rank {} MPI_THREAD_MULTIPLE", rank)
             : fmt::format("rank {} could not read the policy file before MPI_Init", rank)));
  }
  return !speaker;
}

int call_mpi(const Arguments& arguments, const Initiation& initiation) {
  return initiation.native ? initiation.native() : start_native(arguments, initiation);
}

}  // namespace

bool is_wanted() { return need() != Need::nothing; }

bool wants_threads() { return need() == Need::threads; }

void Service::start(Runtime& runtime) {
  const Settings& settings = runtime.configuration()->settings;
  if (settings.mode == Mode::off) return;
  if (settings.mode == Mode::observe || takes(settings.policy, Form::nonblocking)) {
    running_ = new Service(runtime);
  }
}

Service::Service(Runtime& runtime)
    : runtime_(runtime), worker_(runtime.job().world().rank, runtime.job().world().size) {
  const Job& job = runtime.job();
  if (runtime.configuration()->settings.mode == Mode::observe) {
    obstacle_ = Reason::observing;
  } else if (!all_ranks_have_threads(job)) {
    obstacle_ = Reason::no_resources;
  } else if (job.any_device_driver()) {
    obstacle_ = Reason::device_memory;
  } else {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    check(PMPI_Comm_dup(job.comm(), &comm_));
    check_raised(PMPI_Comm_create_errhandler(raise_on_world, &handler));
    check(PMPI_Comm_set_errhandler(comm_, handler));
    PMPI_Errhandler_free(&handler);
  }
}

int Service::initiate(const Arguments& arguments, const Initiation& initiation) {
  Service* const service = running();
  if (service == nullptr || Runtime::running() == nullptr || arguments.comm == MPI_COMM_NULL ||
      initiation.request == nullptr) {
    return call_mpi(arguments, initiation);
  }
  int result = MPI_SUCCESS;
  bool raised = true;
  try {
    result = service->take(arguments, initiation);
  } catch (const RaisedError& error) {
    result = error.code;
  } catch (const MpiError& error) {
    result = error.code;
    raised = false;
  } catch (const std::bad_alloc&) {
    result = MPI_ERR_NO_MEM;
    raised = false;
  }
  service->worker_.wake();
  if (!raised) PMPI_Comm_call_errhandler(arguments.comm, result);
  return result;
}

int Service::take(const Arguments& arguments, const Initiation& initiation) {
  const Job& job = runtime_.job();
  const Invocation call(arguments, job);
  StartRoute route = select_start_route(call, job, runtime_.configuration()->settings, obstacle_);
  runtime_.configuration()->note_match(route.rule);
  const Place place = route.queued ? find_place(call, route, initiation.persistent) : Place{};
  if (route.reason != Reason::accelerated) return leave_native(call, route, place, initiation);
  accelerate(call, std::move(route), place, initiation);
  return MPI_SUCCESS;
}

/// Ranks may start persistent calls in any order, so each has a queue of its own.
Service::Place Service::find_place(const Invocation& call, const StartRoute& route,
                                   bool persistent) {
  CommunicatorState& state = *route.state;
  Place place;
  if (!persistent) {
    place = {state.queue, nullptr, state.pairings.at(std::size_t(call.collective()))};
  }
  if (!place.queue && !persistent && call.user.comm == MPI_COMM_WORLD) {
    place.queue = std::make_shared<Queue>(std::make_shared<MpiAgreement>(comm_, state.members));
  } else if (!place.queue) {
    const bool has_part = !persistent || route.reason == Reason::accelerated;
    auto agreement = std::make_shared<MpiAgreement>(comm_, state.members, has_part);
    place.queue = std::make_shared<Queue>(agreement);
    if (persistent) place.agreement = std::move(agreement);
    // So that the worker ends the set-up, whatever becomes of the call.
    worker_.submit(place.queue, nullptr);
  }
  if (needs_pairing(call.collective()) && !place.pairing) {
    place.pairing = std::make_shared<Pairing>(call);
    worker_.submit(place.queue, place.pairing);
  }
  if (!persistent) {
    state.queue = place.queue;
    state.pairings.at(std::size_t(call.collective())) = place.pairing;
  }
  return place;
}

void Service::accelerate(const Invocation& call, StartRoute route, const Place& place,
                         const Initiation& initiation) {
  CommunicatorState& state = *route.state;
  if (!state.channel) {
    state.channel = std::make_shared<SharedChannel>(runtime_.job(), *state.members, worker_);
  }
  const auto pending =
      std::make_shared<PendingCall>(runtime_, call, std::move(route), place.pairing, initiation);
  if (initiation.persistent) {
    *initiation.request =
        requests_.add_persistent(pending, comm_, place.agreement->tag(), [this, pending, place] {
          pending->restart();
          worker_.submit(place.queue, pending);
        });
  } else {
    *initiation.request = requests_.add_nonblocking(pending);
    worker_.submit(place.queue, pending);
  }
}

int Service::leave_native(const Invocation& call, const StartRoute& route, const Place& place,
                          const Initiation& initiation) {
  const std::function<void()> record = recording_of(call, route);
  // Before MPI owns the buffers.
  if (record && !initiation.persistent) record();
  const int result = call_mpi(call.arguments, initiation);
  // The program may repeat a call that MPI has refused, and the other ranks then see only one.
  if (result != MPI_SUCCESS) return result;
  if (!initiation.persistent) {
    if (place.queue) worker_.submit(place.queue, nullptr);
  } else if (record || place.queue) {
    requests_.watch(*initiation.request, [this, record, place] {
      if (record) record();
      if (place.queue && !place.agreement->unused()) worker_.submit(place.queue, nullptr);
    });
  }
  return result;
}

/// Records one start of a native call. Empty if nothing is recorded.
std::function<void()> Service::recording_of(const Invocation& call, const StartRoute& route) {
  if (!runtime_.recorder().recording()) return {};
  const bool sampled = obstacle_ == Reason::observing && call.valid &&
                       call.send.bytes >= worth_sampling && call.acceptable(runtime_.job());
  return [entry = record_of(route.spec.call, route.reason, route.rule),
          input = sampled ? call.send.stream() : UserBuffer(),
          configuration = runtime_.configuration()] {
    Runtime* const runtime = Runtime::running();
    if (runtime == nullptr) return;
    std::vector<std::byte> room;
    const ConstBytes sample = input.sample(room);
    runtime->recorder().record(entry, Recorder::Clock::now(), configuration->settings.policy,
                               input.element(), sample);
  };
}

}  // namespace venturi::nonblocking
