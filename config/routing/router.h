// Chooses between native MPI and a schedule, for every form of call and for the tools.
//
// It is pure. It sees only facts that all ranks know alike or have agreed on, so all of them get
// the same answer.
#pragma once

#include <cstdint>
#include <optional>

#include "algorithms/block_sizes.h"
#include "algorithms/network.h"
#include "algorithms/race.h"
#include "config/routing/measured_link.h"
#include "config/settings.h"

namespace venturi {

/// What all ranks of a reduction know of its data.
struct ReducedData {
  Element element = Element::bytes;
  bool native_gives_same_bits = false;
  /// If so, native MPI's result differs from ours only by the order of the operations.
  bool floating = false;

  friend bool operator==(const ReducedData&, const ReducedData&) = default;
};

/// The paths that are timed against each other on a program's calls.
enum class Timed : std::uint8_t { nothing, own_paths, with_native };

struct Route : Decision {
  /// Whether a rule takes the call, if only to observe it.
  [[nodiscard]] bool is_taken() const { return accelerated() || reason == Reason::observing; }

  /// Paths are timed only if the rule leaves the choice open. Unless it says `reproducible =
  /// false`, they also give the same bits.
  Timed timed = Timed::nothing;
  /// The compressed path may lose what a bound allows.
  bool bounded = false;
};

/// What a rule's action comes to on a path that a race has chosen.
Action on_path(Action action, Path path);

class Router {
 public:
  /// The floor of a kind of call that is never accelerated.
  static constexpr std::uint64_t never = UINT64_MAX;

  explicit Router(Policy policy, Mode mode = Mode::on, const Network& network = {},
                  MeasuredLink link = {})
      : policy_(std::move(policy)), mode_(mode), network_(network), link_(link) {}

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const MeasuredLink& link() const { return link_; }

  /// No smaller call is accelerated among such ranks and nodes. At least 1, as a call needs data.
  [[nodiscard]] std::uint64_t floor(Form form, Collective collective, bool inter, Range ranks,
                                    Range nodes, bool merged = false) const;
  /// For calls like this one, unmerged.
  [[nodiscard]] std::uint64_t floor(const Call& call) const;

  /// A reduction without `reduced` is one whose op we cannot compute. Where each block is routed on
  /// its own, `call` has the size of one edge.
  [[nodiscard]] Route route(const Call& call, std::optional<ReducedData> reduced = {}) const;

  /// The codec and the bound for the blocks that a rank sends. Frames name their codec, so each
  /// sender chooses alone, by the size of its `own` largest buffer.
  [[nodiscard]] Route route_of_sender(const Call& own, const Route& largest_edge) const;

  /// For an Alltoallv or Alltoallw whose ranks have agreed on `sizes`, if its blocks are to be
  /// merged. The rule is that of its mean block, and the action has the chunks for all ranks.
  [[nodiscard]] std::optional<Route> merged_route(Call call, const SizeSummary& sizes,
                                                  int widest_node) const;
  /// The same if all blocks are equal, and together have the call's size.
  [[nodiscard]] std::optional<Route> merged_route_if_equal(const Call& call, int widest_node) const;
  /// Like `route_of_sender`, for a call that has the merged route `whole`.
  [[nodiscard]] Route route_of_merging_sender(Call own, const Route& whole) const;
  /// What that will be if the call is merged, where this rank expects so and can tell beforehand.
  [[nodiscard]] std::optional<Route> expected_route_of_merging_sender(Call own,
                                                                      int widest_node) const;

  /// Whether the call could be raced if its rule's bound applied to none of its data.
  [[nodiscard]] bool is_timed_if_lossless(const Call& call, Route route) const;

  /// Whether a nonblocking call would go natively on a link that is fast enough.
  [[nodiscard]] bool may_go_native_by_link(const Call& call,
                                           std::optional<ReducedData> reduced) const;

  /// Whether the policy has no threshold for such calls, or takes the `smallest` of them by a rule
  /// of the user's that names the collective. Only then may we make its small calls wait for other
  /// ranks.
  [[nodiscard]] bool is_asked_for(const Call& smallest) const;

 private:
  [[nodiscard]] Timed paths_that_timing_may_choose(const Call& call, const Route& route,
                                                   std::optional<ReducedData> reduced) const;
  [[nodiscard]] Route route_by(const Decision& decision, const Call& call,
                               std::optional<ReducedData> reduced) const;
  [[nodiscard]] Route encoding_of_sender(const Call& own, const Route& largest_edge) const;
  [[nodiscard]] bool speaks_for_all_blocks(int rule, Call call, Range sizes) const;
  [[nodiscard]] bool link_favours_native(const Call& call, bool bounded) const;
  [[nodiscard]] std::uint64_t edge_chunk_bytes(Call call) const;

  Policy policy_;
  Mode mode_;
  Network network_;
  MeasuredLink link_;
};

}  // namespace venturi
