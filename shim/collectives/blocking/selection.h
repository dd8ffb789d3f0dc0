// The steps by which a blocking call that is not known to be small finds its route. route.cpp has
// the calls that all ranks route as one, and selection_by_edge.cpp those routed block by block.
#pragma once

#include "shim/collectives/blocking/route.h"
#include "shim/collectives/call_team.h"

namespace venturi {

class Selection {
 public:
  Selection(const Invocation& call, const Job& job, BlockingState& state, BlockingRoute& route)
      : call_(call),
        collective_(call.collective()),
        job_(job),
        state_(state),
        routes_(state.routes_of(call)),
        route_(route) {}

  Reason select();

 private:
  [[nodiscard]] std::uint64_t floor() const { return routes_.floor(); }
  [[nodiscard]] bool has_channel() const { return state_.channel().get() != nullptr; }
  [[nodiscard]] Channel& channel() const { return *state_.channel().get(); }
  [[nodiscard]] TransferSpec& spec() const { return *route_.spec; }

  [[nodiscard]] std::uint64_t size_seen_here() const;
  Reason decide_for(std::uint64_t bytes, bool merged = false);
  [[nodiscard]] CallTeam team(bool bounded) const;
  [[nodiscard]] bool on_device() const;
  Reason take_path(Path path);

  Reason select_whole_call();
  bool bound_is_void(Learner::Kind kind, Learner::Team& ranks);
  std::vector<std::int64_t> compare_block_sizes(std::uint64_t& bytes);

  Reason select_edges();
  [[nodiscard]] std::optional<Path> path_by_policy(std::uint64_t size) const;
  [[nodiscard]] std::uint64_t size_of_edge(std::uint64_t bytes) const;
  bool compare_edges(BlockingState::Unsized& unsized);
  Path choose_edges(BlockingState::Unsized& unsized);
  [[nodiscard]] std::optional<Route> merged_route(const SizeSummary& sizes) const;
  [[nodiscard]] std::optional<Route> route_if_equal_and_merged(std::uint64_t size) const;
  [[nodiscard]] bool is_raced(std::uint64_t size, const std::optional<Route>& merged) const;
  [[nodiscard]] Path path_if_merged(const Route& route, std::uint64_t largest_block) const;
  std::shared_ptr<AgreedSizes> exchange_sizes(const std::optional<Route>& expected);
  std::optional<Reason> try_to_merge(BlockingState::Unsized& unsized);
  void begin_race_at_root();
  Path path_of_scatterv(const Announcements& announcements);
  void answer_senders(std::span<const int> askers);
  Path await_grant(Grant& grant);

  const Invocation& call_;
  Collective collective_;
  const Job& job_;
  BlockingState& state_;
  CallRoutes routes_;
  BlockingRoute& route_;
  /// The router's answer to the last `decide_for`.
  Route chosen_;
};

}  // namespace venturi
