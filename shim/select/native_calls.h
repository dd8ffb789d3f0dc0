// The calls that native MPI has won lately. The next one of the same sizes is not routed anew: it
// only counts down what routing would have counted. So a rank that remembers a call and one that
// does not still send the same messages later, and this may depend on local facts.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "shim/collectives/invocation.h"
#include "shim/select/learner.h"
#include "shim/select/size_probe.h"

namespace venturi {

/// The path that the root of a Gatherv or Scatterv has chosen for an edge.
struct Grant {
  Path path = Path::native;
  std::int64_t calls_left = 0;
};

/// All that routing counted down for one call.
struct Countdowns {
  Learner::Cell* race = nullptr;
  SizeProbe* probe = nullptr;
  std::vector<Grant*> grants;
};

class NativeCalls {
 public:
  /// The call's rule, if it is a known one and none of its countdowns has ended.
  [[gnu::hot]] std::optional<int> repeat(const Invocation& call);

  void remember(const Invocation& call, int rule, Countdowns countdowns);
  void forget(Collective collective) { known_.at(std::size_t(collective)) = nullptr; }

 private:
  struct Key {
    static Key of(const Invocation& call);
    friend bool operator==(const Key&, const Key&) = default;

    std::uint64_t bytes = 0;
    /// Both are predefined, so their handles are not reused.
    MPI_Op op = MPI_OP_NULL;
    MPI_Datatype reduced_type = MPI_DATATYPE_NULL;
    int root = 0;
    bool in_place = false;
  };
  struct Known {
    Key key;
    /// Where edges are routed one by one: those sent, and then those received.
    std::vector<std::uint64_t> block_bytes;
    int rule = Decision::no_rule;
    Countdowns countdowns;
  };
  static constexpr std::size_t size_classes = 8;

  /// By collective, and by size class as far as those differ in their last bits.
  std::array<std::unique_ptr<std::array<std::optional<Known>, size_classes>>, collectives.size()>
      known_;
};

}  // namespace venturi
