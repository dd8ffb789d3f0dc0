// The calls that native MPI has won lately. The next one of the same size is not routed anew: it
// only counts down what routing would have counted. So a rank that remembers a call and one that
// does not still send the same messages later, and this may depend on local facts.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "config/routing/learner.h"
#include "shim/collectives/invocation.h"

namespace venturi {

class NativeCalls {
 public:
  /// The call's rule, if native MPI won for an identical call and no new timing is due.
  [[gnu::hot]] std::optional<int> repeat(const Invocation& call);

  void remember(const Invocation& call, int rule, Learner::Cell& race);

 private:
  struct Key {
    static Key of(const Invocation& call);
    friend bool operator==(const Key&, const Key&) = default;

    std::uint64_t bytes = 0;
    /// Both are predefined, so their handles are not reused.
    MPI_Op op = MPI_OP_NULL;
    MPI_Datatype reduced_type = MPI_DATATYPE_NULL;
    bool in_place = false;
  };
  struct Known {
    Key key;
    int rule = Decision::no_rule;
    Learner::Cell* race = nullptr;
  };
  static constexpr std::size_t size_classes = 8;

  /// By collective, and by size class as far as those differ in their last bits.
  std::array<std::unique_ptr<std::array<std::optional<Known>, size_classes>>, collectives.size()>
      known_;
};

}  // namespace venturi
