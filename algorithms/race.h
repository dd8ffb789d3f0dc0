// Learns which of several paths that give the same bits is fastest.
//
// It holds no clock and sends nothing: ranks that feed it the same agreed times reach the same
// verdict.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "algorithms/network.h"

namespace venturi {

enum class Path : std::uint8_t { compressed, raw, native };

class Race {
 public:
  using Duration = std::chrono::nanoseconds;

  /// What a settled race can pass on to another among the same paths.
  struct Verdict {
    Path winner = Path::compressed;
    Duration call_time{};
    /// Until the race is held again. Zero where there is no verdict.
    std::uint64_t calls_left = 0;
    /// It won by so much that calls of similar sizes can go by it.
    bool is_clear = false;
  };

  /// What a trial of the compressed path showed besides its time.
  struct Compression {
    std::int64_t raw_bytes = 0;
    std::int64_t wire_bytes = 0;
    std::int64_t percent_in_codec = 0;
  };

  /// Compression runs only on data that shrinks, and native only where it gives the same bits.
  Race(bool with_compression, bool with_native, const RaceTimes& times = {});

  /// The path for the next call: the one on trial, or the winner.
  [[nodiscard]] Path next() const { return next_; }
  [[nodiscard]] bool settled() const { return settled_; }

  /// So many calls in a row, with no agreement in between, make the next trial.
  [[nodiscard]] int calls_per_trial() const { return std::max(calls_per_final_trial_, 1); }

  /// Takes the slowest rank's time for a trial of the path that `next` gave while not settled.
  void record(Duration time);
  /// Likewise. If a first trial shows that compression saves much, the others are put off.
  void record(Duration time, Compression seen);

  /// Counts calls on the winning path. When enough have paid for it, the race starts again.
  void rest(std::uint64_t calls);

  [[nodiscard]] Verdict verdict() const;
  /// Settles it without a trial.
  void adopt(const Verdict& verdict);

  /// Of one call. Zero for a path that has not run.
  [[nodiscard]] Duration typical(Path path) const;

 private:
  static constexpr int most_trials = 5;

  struct Runner {
    bool running = false;
    int trials = 0;
    /// In rising order.
    std::array<Duration, most_trials> times{};
  };

  Runner& runner(Path path) { return runners_.at(static_cast<std::size_t>(path)); }
  void drop_clear_losers();
  void conclude();
  [[nodiscard]] bool needs_final() const;
  void begin_final();

  bool with_compression_;
  bool with_native_;
  RaceTimes times_;
  std::array<Runner, 3> runners_{};
  Path next_;
  /// Zero before the final, in which the winner meets native MPI again.
  int calls_per_final_trial_ = 0;
  bool settled_ = false;
  /// It has been settled before, if only on trust.
  bool is_repeated_ = false;
  Duration spent_{};
  std::uint64_t calls_to_rest_ = 0;
};

}  // namespace venturi
