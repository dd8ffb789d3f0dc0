#include "shim/progress/service.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "compress/float_environment.h"
#include "shim/comm/attribute.h"
#include "shim/comm/first_rank_where.h"
#include "shim/comm/foreign.h"
#include "shim/datatype/predefined.h"
#include "shim/loader/environment.h"
#include "shim/log.h"
#include "shim/collectives/blocking/dispatch.h"
#include "shim/transport/revocation.h"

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

std::string& obstacle_to_threads() {
  static std::string why;
  return why;
}

bool is_user_op(MPI_Op op) {
  const std::array other_predefined{MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL};
  return !op_of(op) && std::ranges::count(other_predefined, op) == 0;
}

int call_mpi(const Arguments& arguments, const Initiation& initiation) {
  return initiation.native ? initiation.native() : start_native(arguments, initiation);
}

}  // namespace

bool is_wanted() { return need() != Need::nothing; }

bool wants_threads() { return need() == Need::threads; }

void note_obstacle_to_threads(std::string why) { obstacle_to_threads() = std::move(why); }

void Service::start(Runtime& runtime) {
  const Settings& settings = runtime.configuration()->settings;
  if (settings.mode == Mode::off) return;
  if (settings.mode == Mode::observe || takes(settings.policy, Form::nonblocking)) {
    running_ = new Service(runtime);
  }
}

void Service::stop() {
  Service* const service = running();
  if (service == nullptr || !service->has_worker()) return;
  // The program may never have completed a request with its own op.
  while (service->worker_.is_busy() && ProgressLeftToProgram::anywhere()) {
    // No rank sends itself a notice, so this only makes progress.
    int found = 0;
    PMPI_Iprobe(job_rank(), FailureNotices::tag, service->comm_, &found, MPI_STATUS_IGNORE);
    std::this_thread::yield();
  }
  service->worker_.stop();
  service->notices_->close();
  service->obstacle_ = Reason::no_resources;
}

bool Service::has_queue(MPI_Comm comm) {
  if (running() == nullptr || !running()->has_worker()) return false;
  const CommunicatorState* const state = Attribute<CommunicatorState>::find(comm);
  return state != nullptr && state->queue;
}

Service::Service(Runtime& runtime)
    : runtime_(runtime), worker_(runtime.job().world().rank, runtime.job().world().size) {
  const Job& job = runtime.job();
  if (runtime.configuration()->settings.mode == Mode::observe) {
    obstacle_ = Reason::observing;
  } else if (job.any_device_driver()) {
    obstacle_ = Reason::device_memory;
  } else if (!start_worker_on_all_ranks()) {
    worker_.stop();
    obstacle_ = Reason::no_resources;
  } else {
    check(PMPI_Comm_dup(job.comm(), &comm_));
    notices_.emplace(comm_);
  }
}

/// Now, while the ranks can still agree to do without.
bool Service::start_worker_on_all_ranks() {
  const Job& job = runtime_.job();
  const int rank = job.world().rank;
  int level = MPI_THREAD_SINGLE;
  check_raised(PMPI_Query_thread(&level));
  std::string why;
  if (!wants_threads()) {
    why = fmt::format("rank {} could not read the policy file before MPI_Init", rank);
  } else if (level != MPI_THREAD_MULTIPLE) {
    why = obstacle_to_threads().empty()
              ? fmt::format("MPI did not give rank {} MPI_THREAD_MULTIPLE", rank)
              : fmt::format("on rank {} {}", rank, obstacle_to_threads());
  } else if (can_revoke()) {
    // A call that some ranks never start would stay in its queue for ever.
    why = "the job's communicators can be revoked";
  } else if (!worker_.start()) {
    why = fmt::format("rank {} cannot start a thread", rank);
  }
  const std::optional<int> speaker = first_rank_where(!why.empty(), job.comm());
  if (speaker == rank) say("nonblocking collectives stay native, since " + why);
  return !speaker;
}

int Service::initiate(const Arguments& arguments, const Initiation& initiation) {
  Service* const service = running();
  if (service == nullptr || Runtime::running() == nullptr || arguments.comm == MPI_COMM_NULL ||
      initiation.request == nullptr || is_thread_communicator(arguments.comm)) {
    return call_mpi(arguments, initiation);
  }
  int error = MPI_SUCCESS;
  try {
    return service->take(arguments, initiation);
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

void Service::open_queue(CommunicatorState& state) {
  if (state.members->user.comm == MPI_COMM_WORLD) {
    state.queue = std::make_shared<Queue>(std::make_shared<MpiAgreement>(comm_, state.members));
    return;
  }
  // If MPI has no tags left, those of MPI_COMM_WORLD do as long as no call fails.
  state.tags.emplace(TagSpace::take().value_or(TagSpace::of_nonblocking_calls()));
  state.agreement = std::make_shared<MpiAgreement>(comm_, state.members, true, state.tags->first());
  state.queue = std::make_shared<Queue>(state.agreement);
  // So that the worker ends the set-up, whatever becomes of the call.
  worker_.submit(state.queue, nullptr);
}

/// Ranks may start persistent calls in any order, so each has a queue of its own.
Service::Place Service::find_place(const Invocation& call, const StartRoute& route,
                                   bool persistent) {
  CommunicatorState& state = *route.state;
  if (!state.queue) open_queue(state);
  Place place;
  if (persistent) {
    place.agreement =
        std::make_shared<MpiAgreement>(comm_, state.members, route.reason == Reason::accelerated);
    place.queue = std::make_shared<Queue>(place.agreement);
    worker_.submit(place.queue, nullptr);
  } else {
    place = {state.queue, nullptr, state.pairings.at(std::size_t(call.collective()))};
  }
  if (needs_pairing(call.collective()) && !place.pairing) {
    place.pairing = std::make_shared<Pairing>(call);
    worker_.submit(place.queue, place.pairing);
  }
  if (!persistent) state.pairings.at(std::size_t(call.collective())) = place.pairing;
  return place;
}

void Service::accelerate(const Invocation& call, StartRoute route, const Place& place,
                         const Initiation& initiation) {
  CommunicatorState& state = *route.state;
  if (!state.channel) {
    state.channel = std::make_shared<SharedChannel>(runtime_.job(), state, worker_, *notices_);
  }
  const auto pending =
      std::make_shared<PendingCall>(runtime_, call, std::move(route), place.pairing, initiation);
  if (initiation.persistent) {
    *initiation.request =
        requests_.add_persistent(pending, comm_, place.agreement->tag(), [this, pending, place] {
          if (!has_worker()) throw std::logic_error("MPI_Finalize has ended its thread");
          pending->restart();
          worker_.submit(place.queue, pending);
        });
  } else {
    *initiation.request = requests_.add_nonblocking(pending);
    worker_.submit(place.queue, pending);
  }
}

int Service::follow_native(MPI_Op op, const Initiation& initiation, const auto& native,
                           std::function<void()> on_start) {
  RequestTable::Entry entry{.on_start = std::move(on_start),
                            .has_user_op = has_worker() && is_user_op(op)};
  if (entry.has_user_op && !initiation.persistent) {
    entry.progress = std::make_unique<ProgressLeftToProgram>();
  }
  const int result = native();
  if (result == MPI_SUCCESS && (entry.has_user_op || entry.on_start)) {
    requests_.add(*initiation.request, std::move(entry));
  }
  return result;
}

int Service::initiate_scan(MPI_Op op, const Initiation& initiation) {
  return follow_native(op, initiation, initiation.native, {});
}

int Service::leave_native(const Invocation& call, const StartRoute& route, const Place& place,
                          const Initiation& initiation) {
  const std::function<void()> record = recording_of(call, route);
  // Before MPI owns the buffers.
  if (record && !initiation.persistent) record();
  std::function<void()> on_start;
  if (initiation.persistent && (record || place.queue)) {
    on_start = [this, record, place] {
      if (record) record();
      if (place.queue && !place.agreement->unused()) worker_.submit(place.queue, nullptr);
    };
  }
  const int result = follow_native(
      is_reduction(call.collective()) ? call.arguments.op : MPI_OP_NULL, initiation,
      [&] { return call_mpi(call.arguments, initiation); }, std::move(on_start));
  // The program may repeat a call that MPI has refused, and the other ranks then see only one.
  if (result == MPI_SUCCESS && !initiation.persistent && place.queue) {
    worker_.submit(place.queue, nullptr);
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
