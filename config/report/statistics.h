// The counters behind a run's report. No MPI: the shim merges the ranks' statistics.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

#include "algorithms/engine/engine.h"
#include "algorithms/race.h"
#include "config/decide.h"
#include "config/report/bounded_table.h"
#include "config/report/samples.h"

namespace venturi {

/// One call on one rank.
struct CallRecord {
  Call call;
  Reason reason = Reason::no_rule;
  int rule = Decision::no_rule;
  Algorithm algorithm = Algorithm::native;
  Codec codec = Codec::raw;
  /// What applied to this rank's data.
  Bound bound;
  std::chrono::nanoseconds time{};
  Tally tally;
  /// In verify mode, the largest difference from the native result.
  double largest_error = 0;
};

/// The outcome of a race between paths that give the same bits. Zero seconds: it did not take part.
struct RaceResult {
  Call call;
  bool compressible = false;
  double native_seconds = 0;
  double raw_seconds = 0;
  double compressed_seconds = 0;
  Path winner = Path::native;
};

/// What the calls of one row have in common. Large calls sort first, so a full table keeps them.
struct RowKey {
  /// Of the 64-bit size, which makes each class a factor of two wide.
  std::uint8_t leading_zeros = 0;
  Collective collective = Collective::bcast;
  bool inter = false;
  Reason reason = Reason::no_rule;
  Algorithm algorithm = Algorithm::native;
  std::int16_t rule = Decision::no_rule;
  Form form = Form::blocking;
  Activity activity = Activity::other;

  friend auto operator<=>(const RowKey&, const RowKey&) = default;
};

RowKey row_key(const CallRecord& record);

/// One row's calls. `record` does no floating-point arithmetic, which would raise the program's
/// flags.
struct Counters {
  void record(const CallRecord& call);
  void merge(const Counters& other);

  // Summed over the ranks.
  std::uint64_t rank_calls = 0;
  std::uint64_t call_bytes = 0;
  std::uint64_t raw_bytes = 0;
  std::uint64_t wire_bytes = 0;
  std::uint64_t shared_chunks = 0;
  std::uint64_t missed_chunks = 0;
  std::chrono::nanoseconds time{};
  std::chrono::nanoseconds codec_time{};
  // The most of any rank.
  std::uint64_t calls = 0;
  std::chrono::nanoseconds slowest_time{};
  int ranks = 0;
  int nodes = 0;
  Bound bound;
  double largest_error = 0;
  /// The mean call on the rank that waited least for the others.
  std::chrono::nanoseconds unhindered_call_time = std::chrono::nanoseconds::max();
  /// A bit for each Codec.
  std::uint8_t codecs = 0;
};

struct RaceKey {
  std::uint8_t leading_zeros = 0;
  Collective collective = Collective::bcast;
  bool inter = false;
  bool compressible = false;
  int ranks = 0;
  int nodes = 0;
  Form form = Form::blocking;

  friend auto operator<=>(const RaceKey&, const RaceKey&) = default;
};

struct LatestResult {
  void merge(const LatestResult& other);

  std::uint64_t races = 0;
  RaceResult result;
};

/// Of fixed size and trivially copyable, so that it travels as bytes. Not thread-safe.
class Statistics {
 public:
  void record(const CallRecord& record);
  /// Observe mode: records the call, and samples the contiguous data that this rank contributed.
  void observe(const CallRecord& record, Element element, ConstBytes data, Workspace& workspace,
               bool untyped = false);
  void learn(const RaceResult& result);
  /// Adds another rank's statistics; commutative.
  void merge(const Statistics& other);

  [[nodiscard]] const auto& rows() const { return rows_; }
  [[nodiscard]] const auto& samples() const { return samples_; }
  [[nodiscard]] const auto& race_results() const { return race_results_; }

 private:
  // For each collective: three routes in every size class, and the 18 classes from 16 KiB to 4 GiB.
  BoundedTable<RowKey, Counters, 96 * collectives.size()> rows_;
  BoundedTable<RowKey, Samples, 18 * collectives.size()> samples_;
  BoundedTable<RaceKey, LatestResult, 18 * collectives.size()> race_results_;
};

}  // namespace venturi
