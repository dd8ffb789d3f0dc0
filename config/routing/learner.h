// Races the paths that a rule allows on the program's own calls, for one communicator.
//
// It has no clock and no MPI. All ranks of a call hold the same state here, because they feed it
// only what they have agreed on.
#pragma once

#include <bit>
#include <compare>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "algorithms/engine/engine.h"
#include "algorithms/race.h"
#include "config/decide.h"
#include "config/report/statistics.h"
#include "config/routing/epoch.h"

namespace venturi {

/// Calls whose sizes lie between the same powers of two share a race.
constexpr int size_class(std::uint64_t bytes) { return static_cast<int>(std::bit_width(bytes)); }

class RaceHistory;

class Learner {
 public:
  struct Cell;

  /// The ranks that time a call together.
  class Team {
   public:
    virtual ~Team() = default;
    virtual void agree_on_maximum(std::span<std::int64_t> values) = 0;
    /// Of what this rank sends.
    virtual bool data_compressible() = 0;
  };

  /// Calls of one kind and size class share a race.
  struct Kind {
    Collective collective = Collective::bcast;
    bool with_native = true;
    /// Tells apart calls that different ranks take part in.
    int root = 0;
    /// Its compressed path loses what a bound allows.
    bool bounded = false;

    friend auto operator<=>(const Kind&, const Kind&) = default;
  };

  struct Turn {
    Path path = Path::compressed;
    /// If not null, the call is to be timed, and `finish` must follow.
    Cell* trial = nullptr;
    /// The path holds for so many calls, this one included. Then the ranks compare their data.
    std::uint64_t calls_to_next_sample = 1;
    /// From `begin`, if the race is settled.
    Cell* settled = nullptr;
  };

  /// With a `history`, it starts from what the process's other communicators have learnt.
  explicit Learner(const RaceTimes& times = {}, RaceHistory* history = nullptr)
      : times_(times), history_(history) {}

  /// For a call whose size all ranks know. Only now and then does it need the team.
  Turn begin(Kind kind, const Call& call, Team& team);
  /// Does what `begin` would, if that is to give native MPI without the team.
  static bool repeat_native(Cell& cell);
  bool repeat_native(Kind kind, std::uint64_t bytes);

  /// For a call such as Alltoallv, whose whole size no rank knows: goes on with a trial of several
  /// calls, if one is under way.
  std::optional<Turn> continue_trial(Kind kind, std::uint64_t own_bytes);
  /// For one of those, once the ranks have agreed on its size and its data.
  Turn begin_sampled(Kind kind, const Call& call, bool compressible, Team& team);
  /// Tells the learner that the ranks will compare again after `calls` calls, which may be sooner
  /// than `turn` asked.
  static void sample_again_after(const Turn& turn, std::uint64_t calls);
  /// What has won for calls of about this size, if anything.
  [[nodiscard]] std::optional<Path> winner(Kind kind, std::uint64_t bytes) const;

  /// Gives the result of a race that this call has ended.
  static std::optional<RaceResult> finish(const Turn& turn, Race::Duration time, Team& team,
                                          const Tally& sent = {});

  /// Data that shrinks and data that does not have different winners, and so a race each.
  struct Cell {
    Cell(Kind calls, const RaceTimes& times, RaceHistory* shared)
        : kind(calls),
          history(shared),
          races{Race(false, calls.with_native, times), Race(true, calls.with_native, times)} {}

    Race& race() { return races.at(compressible ? 1 : 0); }
    [[nodiscard]] const Race& race() const { return races.at(compressible ? 1 : 0); }
    Turn next_trial_call(std::uint64_t bytes);
    void inherit(Team& team);
    void pass_on() const;

    Kind kind;
    RaceHistory* history;
    std::array<bool, 2> history_asked{};
    /// Until the ranks next compare their data.
    Epoch epoch;
    bool compressible = true;
    std::array<Race, 2> races;
    std::uint64_t samples = 0;
    std::uint64_t calls_between_samples = 1;
    /// Since a sample found the other kind of data.
    std::uint64_t steady_calls = 0;

    /// The first call that was timed. All times are scaled to its size.
    Call model;
    /// Of the trial under way, on this rank.
    int trial_calls_left = 0;
    std::uint64_t trial_bytes = 0;
    Race::Duration trial_time{};
  };

 private:
  Cell& cell_for(Kind kind, std::uint64_t bytes);

  RaceTimes times_;
  RaceHistory* history_;
  /// By kind and size class.
  std::map<std::pair<Kind, int>, Cell> cells_;
};

/// The latest verdicts of a process's communicators. Ranks have different ones, so a learner uses
/// only what its team has agreed on. Thread-safe.
class RaceHistory {
 public:
  struct Key {
    Learner::Kind kind;
    int size_class = 0;
    bool compressible = false;
    Form form = Form::blocking;
    bool inter = false;
    int ranks = 0;
    int nodes = 0;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  /// Without one for this size, a clear one for a similar size will do for a while.
  [[nodiscard]] Race::Verdict find(const Key& key) const;
  void keep(const Key& key, const Race::Verdict& verdict);

 private:
  mutable std::mutex mutex_;
  std::map<Key, Race::Verdict> verdicts_;
};

}  // namespace venturi
