#include "shim/bindings/lifecycle.h"

#include <unistd.h>

#include "compress/float_environment.h"
#include "shim/bindings/point_to_point_setup.h"
#include "shim/bindings/profilers.h"
#include "shim/bindings/unseen_fortran.h"
#include "shim/comm/first_rank_where.h"
#include "shim/comm/handshake.h"
#include "shim/log.h"
#include "shim/progress/service.h"
#include "shim/runtime/runtime.h"
#include "shim/transport/stall.h"

namespace venturi {
namespace {

Settings agree_on_settings() {
  Settings settings;
  std::string problem;
  const auto load = [&](const auto&... known) {
    try {
      settings = load_settings(environ, known...);
    } catch (const ConfigError& error) {
      problem = error.what();
    }
  };
  // A file system would take long to serve the policy to every rank of a large job.
  if (job_rank() == 0) load();
  Program common;
  common.executable =
      compare_settings("version = " VENTURI_VERSION "\n", problem, this_program().executable);
  const PolicyFile of_rank_0{text_of_rank_0(settings.policy_path),
                             text_of_rank_0(settings.policy_text)};
  if (job_rank() != 0) load(of_rank_0);
  common.script = compare_settings(describe_agreement(settings), problem, this_program().script);
  settings.resolve(common.executable ? common : Program(), Membership::of(MPI_COMM_WORLD).size);
  if (job_rank() == 0) {
    for (const std::string& warning : settings.warnings) say(warning);
  }
  return settings;
}

bool all_calls_arrive(const std::string& unseen) {
  const std::optional<int> speaker = first_rank_where(!unseen.empty(), MPI_COMM_WORLD);
  if (speaker == job_rank()) {
    say("the Fortran bindings in " + unseen +
        " reach the MPI past this library; all calls go to the MPI unchanged");
  }
  return !speaker;
}

void configure_sends(Runtime& runtime) {
  p2p::configure(*runtime.configuration(), runtime.job(), runtime.recorder().recording());
}

int stop_backend(MPI_Comm, int, void*, void*) {
  nonblocking::Service::stop();
  p2p::finish();
  Runtime::stop();
  return MPI_SUCCESS;
}

bool use_policy(const char* toml) {
  Runtime* const runtime = Runtime::running();
  if (runtime == nullptr) return false;
  try {
    Settings settings = load_settings(environ, toml);
    settings.policy_path.clear();
    settings.resolve(runtime->configuration()->settings.program, runtime->job().world().size);
    keep_profiled_collectives_native(settings.policy);
    runtime->configure(std::move(settings));
    configure_sends(*runtime);
    return true;
  } catch (const std::exception& error) {
    say(error.what());
    return false;
  }
}

}  // namespace

void start_backend() noexcept {
  // Every form of MPI_Init leads here, also one that failed or that another form had called.
  static std::atomic_flag started;
  int initialised = 0;
  PMPI_Initialized(&initialised);
  if (initialised == 0 || started.test_and_set()) return;
  try {
    const FloatEnvironment standard;
    const auto start = Recorder::Clock::now();
    Settings settings = agree_on_settings();
    keep_profiled_collectives_native(settings.policy);
    if (!all_calls_arrive(find_unseen_fortran())) settings.mode = Mode::off;
    Runtime& runtime = Runtime::start(settings, start);
    configure_sends(runtime);
    nonblocking::Service::start(runtime);
    // MPI_Finalize deletes these first, whichever binding or profiler it is called through.
    int key = MPI_KEYVAL_INVALID;
    check_raised(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_backend, &key, nullptr));
    check_raised(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
    PMPI_Comm_free_keyval(&key);
    runtime.recorder().record_init(Recorder::Clock::now() - start);
  } catch (const std::exception& error) {
    // The other ranks would wait for this one for ever.
    stop_job(std::string("cannot start: ") + error.what());
  }
}

const Control& control() {
  static constexpr Control instance{
      .traffic =
          [] {
            return Runtime::running() != nullptr ? Runtime::running()->recorder().traffic()
                                                 : Traffic{};
          },
      .use_policy = use_policy,
      .map_nodes =
          [] {
            Runtime& runtime = *Runtime::running();
            runtime.map_nodes(runtime.configuration()->settings);
            configure_sends(runtime);
          },
      .assume_link = [](MeasuredLink link) { Runtime::running()->assume_link(link); },
      .set_stall_time = set_stall_time,
  };
  return instance;
}

}  // namespace venturi
