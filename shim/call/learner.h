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

namespace venturi {

class Learner {
 public:
  /// How the learner reaches the call's other ranks and its data.
  struct Senses {
    std::function<void(std::span<std::int64_t>)> agree_on_maximum;
    std::function<bool()> data_compressible;
  };

  struct Turn {
    Path path = Path::compressed;
    /// Set if this call is a trial, which `finish` must follow.
    Race* race = nullptr;
    Call call;
    bool compressible = false;
    std::chrono::steady_clock::time_point start;
  };

  /// `root` tells apart calls that different ranks take part in.
  Turn begin(const Call& call, bool native_allowed, int root, const Senses& senses);
  static void finish(const Turn& turn, const Senses& senses);

  /// Alltoallv, whose size no rank knows: the ranks compare sizes only on some calls, which they
  /// choose by counting. False if this call is one of them; `begin_uneven` must then follow.
  bool skip_uneven(bool large);
  Turn begin_uneven(Call own, const std::function<bool(std::uint64_t)>& raced,
                    const Senses& senses);

  /// For a pair of ranks in an Alltoallv that is no trial.
  [[nodiscard]] Path uneven_path(std::uint64_t bytes) const;

 private:
  /// Data that shrinks and data that does not have different winners, and so a race each.
  struct Cell {
    explicit Cell(bool native_allowed)
        : races{Race(false, native_allowed), Race(true, native_allowed)} {}

    std::array<Race, 2> races;
    bool compressible = true;
    std::uint64_t calls_between_looks = 1;
    std::uint64_t calls_to_skip = 0;
  };

  Cell& cell_for(const Call& call, bool native_allowed, int root);
  static Turn look(Cell& cell, const Call& call, bool compressible);

  std::map<std::tuple<Collective, int, bool, int>, Cell> cells_;

  std::uint64_t uneven_gap_ = 1;
  std::uint64_t uneven_to_skip_ = 0;
  bool uneven_missed_ = false;
  Path uneven_winner_ = Path::compressed;
  std::uint64_t uneven_winner_bytes_ = 0;
};

}  // namespace venturi
