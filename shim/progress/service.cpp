#include "shim/progress/service.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compress/float_environment.h"
#include "shim/comm/first_rank_where.h"
#include "shim/loader/environment.h"
#include "shim/log.h"
#include "shim/progress/progress.h"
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

std::optional<std::string>& obstacle_to_threads() {
  static std::optional<std::string> why;
  return why;
}

}  // namespace

bool is_wanted() { return need() != Need::nothing; }

bool wants_threads() { return need() == Need::threads; }

void note_obstacle_to_threads(std::string why) { obstacle_to_threads() = std::move(why); }

bool thread_level_is_ours() { return obstacle_to_threads() == ""; }

void Service::start(const Runtime& runtime) {
  const Settings& settings = runtime.configuration()->settings;
  if (settings.mode == Mode::off) return;
  if (settings.mode == Mode::observe || takes(settings.policy, Form::nonblocking)) {
    running_ = new Service(runtime);
  }
}

void Service::stop() {
  Service* const service = running();
  if (service == nullptr || service->obstacle_ != Reason::accelerated) return;
  // The program may never have completed a request with its own op.
  while (service->worker_.is_busy() && ProgressLeftToProgram::anywhere()) {
    service->notices_.make_progress();
    std::this_thread::yield();
  }
  service->worker_.stop();
  Worker::set_of_process(nullptr);
  service->notices_.close();
  service->obstacle_ = Reason::no_resources;
}

Service::Service(const Runtime& runtime)
    : worker_(runtime.job().world().rank, runtime.job().world().size),
      notices_(runtime.job().comm()) {
  if (runtime.configuration()->settings.mode == Mode::observe) {
    obstacle_ = Reason::observing;
  } else if (runtime.job().any_device_driver()) {
    obstacle_ = Reason::device_memory;
  } else if (!start_worker_on_all_ranks(runtime.job())) {
    worker_.stop();
    obstacle_ = Reason::no_resources;
  } else {
    Worker::set_of_process(&worker_);
  }
}

/// Now, while the ranks can still agree to do without.
bool Service::start_worker_on_all_ranks(const Job& job) {
  const int rank = job.world().rank;
  int level = MPI_THREAD_SINGLE;
  check_raised(PMPI_Query_thread(&level));
  std::string why;
  if (!wants_threads()) {
    why = fmt::format("rank {} could not read the policy file before MPI_Init", rank);
  } else if (level != MPI_THREAD_MULTIPLE) {
    const std::string obstacle = obstacle_to_threads().value_or("");
    why = obstacle.empty() ? fmt::format("MPI did not give rank {} MPI_THREAD_MULTIPLE", rank)
                           : fmt::format("on rank {} {}", rank, obstacle);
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

}  // namespace venturi::nonblocking
