// One rank's buffers for a case, and what must be in them after a call.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "config/policy.h"
#include "tools/bench/check.h"
#include "tools/bench/layout.h"
#include "tools/bench/mpi/contender.h"
#include "tools/bench/mpi/job.h"
#include "tools/described_call.h"

namespace venturi::bench {

class Workload {
 public:
  /// Does not communicate. Throws if the case cannot run.
  Workload(const Job& job, const Case& c, std::uint64_t seed);

  [[nodiscard]] std::uint64_t bytes() const { return layout_.bytes; }
  /// The call as a policy sees it; where each edge is routed on its own, its largest edge.
  [[nodiscard]] Call call() const;
  [[nodiscard]] Contender::Calls bind(const Contender& contender, const Communicator& communicator,
                                      Form form, Pause& pause);

  /// Finds the right result through native calls, and how far `policy` may stray from it.
  void learn_expected(const Contender::Calls& native, const Policy& policy);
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
    /// The same for the block from each neighbour on a ring.
    std::array<std::uint64_t, ring_neighbours> neighbours{};
  };
  /// Checks the last call's result, and that its input is untouched.
  void inspect(Record& record);
  /// The verdict of all ranks, who must have had identical results where MPI promises that.
  [[nodiscard]] Verdict conclude(const Record& record) const;

 private:
  [[nodiscard]] Call call_with_block(int count) const;
  /// The one that this rank's data is sent under.
  [[nodiscard]] Action senders_action(const Policy& policy) const;
  [[nodiscard]] ConstBytes result() const;
  [[nodiscard]] Verdict check_result() const;
  [[nodiscard]] std::string compare_receivers(const Record& record) const;
  [[nodiscard]] std::string compare_neighbours(const Record& record) const;
  [[nodiscard]] bool sends_from_output() const;
  void fill_input();
  void place_input();

  const Job& job_;
  Case case_;
  std::uint64_t seed_;
  Layout layout_;
  Strips sent_;
  Strips received_;
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
  std::vector<std::byte> right_;
  std::vector<std::byte> magnitudes_;
  std::uint64_t input_fingerprint_ = 0;
  bool input_may_change_ = false;
  Expected expected_;
  /// For each of the layout's arrivals, the bound and the sender's marks.
  std::vector<Expected> expected_blocks_;
};

}  // namespace venturi::bench
