// The library's state in one process.
#pragma once

#include <mpi.h>

#include <memory>
#include <mutex>
#include <string>

#include "algorithms/engine/engine.h"
#include "config/settings.h"
#include "shim/control.h"
#include "shim/journal.h"

namespace venturi {

struct Configuration {
  Settings settings;
  /// What `describe_agreement` makes of them.
  std::string agreement;
  /// Whether any rule lets an Alltoallv lose something.
  bool bounds_pairs = false;
};

class Runtime {
 public:
  /// Starts the library if nothing has yet. `comm` is any valid communicator. Bad settings stop the
  /// job.
  static Runtime& start(MPI_Comm comm);

  /// After `start`.
  static Runtime& get();

  [[nodiscard]] std::shared_ptr<const Configuration> configuration() const;
  void configure(Settings settings);

  [[nodiscard]] Journal& journal() { return *journal_; }

  [[nodiscard]] Traffic traffic() const;
  void count_call(Algorithm algorithm, const Tally& tally);
  void count_trial();

 private:
  explicit Runtime(MPI_Comm comm);

  mutable std::mutex mutex_;
  std::shared_ptr<const Configuration> configuration_;
  std::unique_ptr<Journal> journal_;
  Traffic traffic_;
};

/// Call after MPI_Init, so that bad settings stop the job at once. Where nothing does, the first
/// collective starts the library.
void start() noexcept;

/// What this back end gives to benchmarks and tests.
const Control& control() noexcept;

}  // namespace venturi
