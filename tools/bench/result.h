// What a benchmark run found, and its forms as text.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/bench/case.h"
#include "tools/bench/check.h"
#include "tools/bench/request.h"

namespace venturi::bench {

struct Configuration {
  std::string mpi;
  int ranks = 1;
  int nodes = 1;
  /// The VENTURI_ variables, as NAME=VALUE.
  std::vector<std::string> variables;
  Request request;
  /// The longest that any rank spent in MPI_Init, and in Venturi's part of it.
  double init_seconds = 0;
  double venturi_init_seconds = 0;
  /// Some case is nonblocking, so the table has columns for that.
  bool shows_overlap = false;
};

struct Showing {
  /// For each sample, the slowest rank's time for one call.
  std::vector<double> seconds;
  Verdict verdict;
  /// The same for a nonblocking call during which the ranks slept for the median of `seconds`,
  /// without that sleep.
  std::vector<double> exposed_seconds;
};

/// Bytes for each accelerated call.
struct Wire {
  double raw = 0;
  double encoded = 0;
  /// Through the busiest node's link in its busier direction.
  double busiest_link = 0;
};

/// What the search among native MPI's own settings found.
struct TunedNative {
  /// How many settings were tried, and how many of them gave an error or a wrong result.
  int tried = 0;
  int rejected = 0;
  /// The winner's variables as NAME=VALUE, and its samples in the race. Empty if the default won.
  std::vector<std::string> environment;
  std::optional<Showing> winner;
};

struct Result {
  Case measured;
  /// Why the case could not run or what it got wrong; empty if it passed.
  std::string failure;
  /// Of the largest buffer, and what a rule sees of the call or of its largest edge.
  std::uint64_t bytes = 0;
  std::uint64_t rule_bytes = 0;
  Bound bound;
  int calls_per_sample = 1;
  int warmup_calls = 0;
  double first_call_seconds = 0;
  Showing native;
  Showing venturi;
  std::optional<Showing> peer;
  std::optional<TunedNative> tuned_native;
  /// Of Venturi's blocking form, if the case is nonblocking.
  std::vector<double> blocking_seconds;
  Algorithm algorithm = Algorithm::native;
  /// Of the timed calls.
  double accelerated_share = 0;
  Wire wire;

  [[nodiscard]] bool timed() const { return !native.seconds.empty(); }
};

double median(std::vector<double> values);

struct Speedup {
  /// The ratio of the medians.
  double factor = 0;
  /// Two standard errors, as a fraction of the factor; zero for a single sample.
  double noise = 0;

  [[nodiscard]] double at_least() const { return factor / (1 + noise); }
  [[nodiscard]] double at_most() const { return factor * (1 + noise); }
};

Speedup speedup(const Showing& native, const Showing& contender);

/// Native MPI with its default settings or with the tuned ones, whichever was faster in the race.
const Showing& better_native(const Result& result);

/// The share of a nonblocking call that passed while the ranks slept, from 0 to 1.
std::optional<double> hidden_share(const Showing& showing);

std::optional<double> compression_ratio(const Result& result);

/// The least time that the busiest link needs, as a fraction of the time taken.
std::optional<double> share_of_wire_limit(const Result& result, double link_rate);

/// The banner and the table's head.
std::string format_head(const Configuration& configuration);

/// A row of the table, under the case's title if that differs from the one of the row before.
std::string format_row(const Configuration& configuration, std::span<const Result> so_far);

std::string format_json(const Configuration& configuration, std::span<const Result> results);

}  // namespace venturi::bench
