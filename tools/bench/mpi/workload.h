// One rank's buffers for a case, and what must be in them after a call.
#pragma once

#include <cstdint>
#include <vector>

#include "config/decide.h"
#include "tools/bench/check.h"
#include "tools/bench/layout.h"
#include "tools/bench/mpi/contender.h"
#include "tools/bench/mpi/job.h"

namespace venturi::bench {

class Workload {
 public:
  /// Does not communicate. Throws if the case cannot run.
  Workload(const Job& job, const Case& c, std::uint64_t seed);

  [[nodiscard]] std::uint64_t bytes() const { return layout_.bytes; }
  [[nodiscard]] Contender::Calls bind(const Contender& contender, const Communicator& communicator);

  /// Finds the right result through native calls, and how far `action` may stray from it.
  void learn_expected(const Contender::Calls& native, const Action& action);
  [[nodiscard]] Bound bound() const { return expected_.bound; }

  /// Overwrites the last result, so that a call that does nothing is found out.
  void reset();
  /// Makes the calls, between which in-place input is put back. Returns the last one's status.
  int run(const Contender::Calls& calls, int times);

  /// What is known of one contender's results on this rank.
  struct Record {
    Verdict verdict;
    /// Of the last result, which need not be checked again, and of all of them in turn.
    std::optional<std::uint64_t> last_fingerprint;
    std::uint64_t history = 0;
  };
  /// Checks the last call's result, and that its input is untouched.
  void inspect(Record& record);
  /// The verdict of all ranks, who must have had identical results where MPI promises that.
  [[nodiscard]] Verdict conclude(const Record& record) const;

 private:
  [[nodiscard]] ConstBytes result() const;
  [[nodiscard]] bool sends_from_output() const;
  void fill_input();
  void place_input();

  const Job& job_;
  Case case_;
  std::uint64_t seed_;
  Layout layout_;
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
  std::vector<std::byte> right_;
  std::vector<std::byte> magnitudes_;
  std::uint64_t input_fingerprint_ = 0;
  bool input_may_change_ = false;
  Expected expected_;
};

}  // namespace venturi::bench
