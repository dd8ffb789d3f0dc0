// The choice of a route for a call that is not known to be small. route.cpp has the calls that all
// ranks route as one, and selection_by_edge.cpp the others.
#pragma once

#include "shim/collectives/blocking/route.h"

namespace venturi {

class Selection {
 public:
  Selection(const Invocation& call, const Job& job, RouteCache& cache, CallRoute& route)
      : call_(call),
        collective_(call.collective()),
        job_(job),
        cache_(cache),
        context_(cache.context()),
        policy_(cache.settings().policy),
        route_(route) {}

  Reason select();

 private:
  [[nodiscard]] std::uint64_t floor() const { return cache_.floor(collective_); }
  [[nodiscard]] Channel& channel() const { return *context_.channel(); }
  [[nodiscard]] TransferSpec& spec() const { return *route_.spec; }

  [[nodiscard]] std::uint64_t size_seen_here() const;
  [[nodiscard]] Call call_of_size(std::uint64_t bytes) const;
  [[nodiscard]] bool asks_for_set_up() const;
  Reason decide_for(std::uint64_t bytes);
  [[nodiscard]] std::optional<ReducedData> reduced_data() const;
  [[nodiscard]] Timed timed(const Call& call, const Decision& decision) const;
  [[nodiscard]] bool on_device() const;
  Reason take_path(Path path);

  Reason select_whole_call();
  bool bound_is_void(Learner::Kind kind, Learner::Team& team);
  std::vector<std::int64_t> compare_block_sizes(std::uint64_t& bytes);

  Reason select_edges();
  [[nodiscard]] std::optional<Path> path_by_policy(std::uint64_t size);
  [[nodiscard]] std::uint64_t size_of_edge(std::uint64_t bytes) const;
  bool compare_edges(RouteCache::Unsized& state);
  Path choose_edges(RouteCache::Unsized& state);
  void begin_race_at_root();
  Path path_of_scatterv(const Announcements& announcements);
  void answer_senders(std::span<const int> askers);
  Path await_grant(Grant& grant);

  const Invocation& call_;
  Collective collective_;
  const Job& job_;
  RouteCache& cache_;
  Context& context_;
  const Policy& policy_;
  CallRoute& route_;
  Decision decision_;
  /// The last answer of `path_by_policy`.
  std::uint64_t judged_size_ = 0;
  std::optional<Path> judged_path_;
};

}  // namespace venturi
