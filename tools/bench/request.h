// What the `venturi` command asks of the MPI program, which gets it as its one argument.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/bench/case.h"

namespace venturi::bench {

struct Timing {
  /// Untimed samples; if negative, as many as the library spends on learning.
  int warmup = -1;
  /// Timed samples of each contender; if zero, as many as fit in `seconds`.
  int repetitions = 0;
  double seconds = 1;
  /// Calls are timed in batches that last at least this long, so that the clock and the skew with
  /// which ranks leave a barrier hardly matter.
  double sample_seconds = 0.002;
};

struct Request {
  bool tune = false;
  Description keys;
  std::string cases_file;
  Timing timing;
  std::uint64_t seed = 1;
  /// Bits a second; zero if not given.
  double link_rate = 0;
  std::string peer;
  /// Also race native MPI with the best of its own settings.
  bool tuned_native = false;
  /// For the results or the tuned policy.
  std::string output;
  bool force = false;
  double tune_seconds = 120;
  /// The file that tuning starts from. As VENTURI_POLICY it would be taken for this job's own.
  std::string starting_policy;
};

std::string serialise(const Request& request);
Request parse_request(const std::string& text);

/// The cases of `cases_file`, in which `keys` fills the gaps, or else those of `keys` alone.
std::vector<Case> load_cases(const Request& request);

}  // namespace venturi::bench
