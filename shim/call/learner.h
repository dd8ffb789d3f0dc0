// Races the paths that give the same bits on the program's own calls, for one communicator.
//
// All ranks of a call hold the same state here, because they feed it only what they have agreed on.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "algorithms/race.h"
#include "config/decide.h"
#include "shim/report/ledger.h"

namespace venturi {

class Learner {
  struct Cell;

 public:
  /// How the learner reaches the call's other ranks and its data.
  struct Senses {
    std::function<void(std::span<std::int64_t>)> agree_on_maximum;
    std::function<bool()> data_compressible;
  };

  /// Calls of one size class and kind share a race.
  struct Kind {
    bool native_allowed = true;
    /// Tells apart calls that different ranks take part in.
    int root = 0;
  };

  struct Turn {
    Path path = Path::compressed;
    Cell* trial = nullptr;
    std::chrono::steady_clock::time_point start;

    [[nodiscard]] bool on_trial() const { return trial != nullptr; }
  };

  /// Whether the call goes native, as learnt before. If not, `begin` and `finish` are to follow.
  bool skip_to_native(const Call& call, Kind kind);
  /// The same, and quicker, for a call like the last that was skipped. It may miss some.
  bool repeats_native(Collective collective, std::uint64_t bytes) {
    const Skipped& last = skipped_[static_cast<std::size_t>(collective)];
    return last.bytes == bytes && last.cell->skip_to_native();
  }
  Turn begin(const Call& call, Kind kind, const Senses& senses);
  static void finish(const Turn& turn, const Senses& senses);

  /// Alltoallv, whose size no rank knows: the ranks compare sizes only on some calls, which they
  /// choose by counting. False if this call is one of them; `begin_uneven` must then follow.
  bool skip_uneven(bool large) {
    if (uneven_to_skip_ == 0) return false;
    --uneven_to_skip_;
    uneven_missed_ = uneven_missed_ || large;
    return true;
  }
  Turn begin_uneven(Call own, const std::function<bool(std::uint64_t)>& raced,
                    const Senses& senses);

  /// For a pair of ranks in an Alltoallv that is no trial.
  [[nodiscard]] Path uneven_path(std::uint64_t bytes);

 private:
  /// Data that shrinks and data that does not have different winners, and so a race each.
  struct Cell {
    explicit Cell(bool native_allowed)
        : races{Race(false, native_allowed), Race(true, native_allowed)} {}

    Race& race() { return races.at(compressible ? 1 : 0); }
    bool skip_to_native() {
      const bool skips = calls_to_skip > 0 && race().next() == Path::native;
      if (skips) --calls_to_skip;
      return skips;
    }

    std::uint64_t calls_to_skip = 0;
    bool compressible = true;
    std::array<Race, 2> races;
    std::uint64_t looks = 0;
    std::uint64_t calls_between_looks = 1;
    /// Since a look found the other kind of data.
    std::uint64_t steady_calls = 0;

    /// The first call that was timed. All times are scaled to its size.
    Call model;
    /// Of the trial under way, on this rank.
    int trial_calls_left = 0;
    std::uint64_t trial_bytes = 0;
    Race::Duration trial_time{};
  };

  struct Skipped {
    std::uint64_t bytes = UINT64_MAX;
    Cell* cell = nullptr;
  };

  Cell& cell_for(const Call& call, Kind kind);
  static Turn look(Cell& cell, const Call& call, bool compressible);
  static Turn next_trial_call(Cell& cell, const Call& call);
  static Lesson lesson_of(Cell& cell);

  std::map<std::tuple<Collective, int, bool, int>, Cell> cells_;
  std::array<Skipped, collective_names.size()> skipped_;

  /// By size class, and the one that was looked at last.
  std::map<int, Cell> uneven_cells_;
  Cell* uneven_cell_ = nullptr;
  std::uint64_t uneven_gap_ = 1;
  std::uint64_t uneven_to_skip_ = 0;
  bool uneven_missed_ = false;
  std::uint64_t uneven_looks_ = 0;
};

}  // namespace venturi
