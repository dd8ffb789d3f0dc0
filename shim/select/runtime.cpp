#include "shim/select/runtime.h"

#include <unistd.h>

#include <climits>

#include "compress/float_environment.h"
#include "shim/comm/attribute.h"
#include "shim/comm/handshake.h"
#include "shim/loader/first_rank.h"
#include "shim/log.h"
#include "shim/requests/nonblocking/service.h"
#include "shim/requests/setup.h"
#include "shim/select/route_cache.h"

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
  compare_settings("version = " VENTURI_VERSION "\n", problem);
  const PolicyFile of_rank_0{text_of_rank_0(settings.policy_path),
                             text_of_rank_0(settings.policy_text)};
  if (job_rank() != 0) load(of_rank_0);
  settings.resolve(compare_settings(describe_agreement(settings), problem));
  if (job_rank() == 0) {
    for (const std::string& warning : settings.warnings) say(warning);
  }
  return settings;
}

bool all_calls_arrive(const std::string& unseen) {
  int speaker = unseen.empty() ? INT_MAX : job_rank();
  check_raised(PMPI_Allreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
  if (speaker == job_rank()) {
    say("the Fortran bindings in " + unseen +
        " reach the MPI past this library; all calls go to the MPI unchanged");
  }
  return speaker == INT_MAX;
}

}  // namespace

void Runtime::start(std::string (*find_unseen)()) noexcept {
  // Every form of MPI_Init leads here, also one that failed or that another form had called.
  static std::atomic_flag started;
  int initialised = 0;
  PMPI_Initialized(&initialised);
  if (initialised == 0 || started.test_and_set()) return;
  try {
    const FloatEnvironment standard;
    const auto start = Recorder::Clock::now();
    Settings settings = agree_on_settings();
    if (!all_calls_arrive(find_unseen())) settings.mode = Mode::off;
    running_ = new Runtime(settings, start);
    nonblocking::Service::start(*running());
    // MPI_Finalize deletes these first, whichever binding or profiler it is called through.
    int key = MPI_KEYVAL_INVALID;
    check_raised(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, nullptr));
    check_raised(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
    PMPI_Comm_free_keyval(&key);
    running()->traffic_.init_time = Recorder::Clock::now() - start;
  } catch (const std::exception& error) {
    // The other ranks would wait for this one for ever.
    stop_job(std::string("cannot start: ") + error.what());
  }
}

int Runtime::stop(MPI_Comm, int, void*, void*) {
  forwards_all_ = true;
  p2p::finish();
  const std::unique_ptr<Runtime> runtime(running_.exchange(nullptr));
  runtime->recorder_.publish(*runtime->job_.node_map());
  return MPI_SUCCESS;
}

Runtime::Runtime(const Settings& settings, Recorder::Clock::time_point start)
    : recorder_(settings, job_.comm(), start) {
  map_nodes(settings);
}

void Runtime::map_nodes(Settings settings) {
  job_.map_nodes(settings.mode == Mode::on || settings.mode == Mode::verify,
                 settings.ranks_as_nodes);
  configure(std::move(settings));
}

void Runtime::configure(Settings settings) {
  configuration_ = std::make_shared<const Configuration>(std::move(settings), job_.world().size,
                                                         job_.node_map()->nodes);
  Attribute<RouteCache>::erase(MPI_COMM_WORLD);
  forwards_all_ = configuration_->accelerates_nothing() && !recorder_.recording();
  p2p::configure(*configuration_, job_, recorder_.recording());
}

void Runtime::count_call(const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  ++traffic_.accelerated_calls;
  traffic_.raw_bytes += outcome.tally.raw_bytes;
  traffic_.wire_bytes += outcome.tally.wire_bytes;
  traffic_.received_bytes += outcome.tally.received_bytes;
  traffic_.shared_bytes += outcome.tally.shared_bytes;
  traffic_.last_algorithm = outcome.algorithm;
}

void Runtime::count_trial() {
  const std::lock_guard lock(mutex_);
  ++traffic_.trials;
}

const Control& Runtime::control() {
  static constexpr Control instance{
      .traffic =
          [] {
            if (running() == nullptr) return Traffic{};
            const std::lock_guard lock(running()->mutex_);
            return running()->traffic_;
          },
      .use_policy =
          [](const char* toml) {
            try {
              if (running() == nullptr) return false;
              Settings settings = load_settings(environ, toml);
              settings.resolve(running()->configuration_->settings.program);
              running()->configure(std::move(settings));
              return true;
            } catch (const std::exception& error) {
              say(error.what());
              return false;
            }
          },
      .map_nodes = [] { running()->map_nodes(running()->configuration_->settings); },
  };
  return instance;
}

void note_missing_init() noexcept {
  static std::atomic_flag noted;
  if (noted.test() || noted.test_and_set() || !is_first_rank()) return;
  write_lines(
      "venturi: this program started MPI with Sessions, or its MPI_Init did not reach the library; "
      "its calls go to the MPI unchanged, and there is no report of them\n");
}

}  // namespace venturi
