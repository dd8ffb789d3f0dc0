#include "shim/runtime.h"

#include <unistd.h>

#include <algorithm>

#include "compress/float_environment.h"
#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {

Runtime& Runtime::start(MPI_Comm comm) {
  // Never destroyed: collectives may run while the process exits.
  static Runtime& instance = *new Runtime(comm);
  return instance;
}

Runtime& Runtime::get() { return start(MPI_COMM_WORLD); }

Runtime::Runtime(MPI_Comm comm) {
  const FloatEnvironment standard;
  // A program that uses only sessions has no MPI_COMM_WORLD.
  int has_world = 0;
  PMPI_Initialized(&has_world);
  MPI_Comm job = has_world != 0 ? MPI_COMM_WORLD : comm;
  int rank = 0;
  int ranks = 0;
  check_raised(PMPI_Comm_rank(job, &rank));
  check_raised(PMPI_Comm_size(job, &ranks));
  set_job_rank(rank);

  try {
    configure(load_settings(environ));
  } catch (const ConfigError& error) {
    stop_job(job, rank == 0 ? Speaker::this_rank : Speaker::probably_another_rank, error.what());
  }
  if (rank == 0) {
    for (const std::string& warning : configuration_->settings.warnings) say(warning);
  }
  journal_ = std::make_unique<Journal>(configuration_->settings, has_world != 0, ranks);
}

std::shared_ptr<const Configuration> Runtime::configuration() const {
  const std::lock_guard lock(mutex_);
  return configuration_;
}

void Runtime::configure(Settings settings) {
  std::string agreement = describe_agreement(settings);
  const std::vector<Rule>& rules = settings.policy.rules;
  const bool bounds_pairs = std::any_of(rules.begin(), rules.end(), [](const Rule& rule) {
    return rule.match.collectives.has(Collective::alltoallv) && rule.action.bound.allows_loss();
  });
  const std::lock_guard lock(mutex_);
  configuration_ = std::make_shared<const Configuration>(
      Configuration{std::move(settings), std::move(agreement), bounds_pairs});
}

Traffic Runtime::traffic() const {
  const std::lock_guard lock(mutex_);
  return traffic_;
}

void Runtime::count_call(Algorithm algorithm, const Tally& tally) {
  const std::lock_guard lock(mutex_);
  ++traffic_.accelerated_calls;
  traffic_.raw_bytes += tally.raw_bytes;
  traffic_.wire_bytes += tally.wire_bytes;
  traffic_.received_bytes += tally.received_bytes;
  traffic_.shared_bytes += tally.shared_bytes;
  traffic_.last_algorithm = algorithm;
}

void Runtime::count_trial() {
  const std::lock_guard lock(mutex_);
  ++traffic_.trials;
}

void start() noexcept {
  try {
    Runtime::get();
  } catch (const std::exception&) {
    // The first collective tries again, and has a communicator to raise the error on.
  }
}

const Control& control() noexcept {
  static constexpr Control instance{
      .traffic = [] { return Runtime::get().traffic(); },
      .use_policy =
          [](const char* toml) {
            try {
              Runtime::get().configure(load_settings(environ, toml));
              return true;
            } catch (const std::exception& error) {
              say(error.what());
              return false;
            }
          },
  };
  return instance;
}

}  // namespace venturi
