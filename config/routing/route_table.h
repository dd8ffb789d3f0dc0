// The router's latest answers for one form of call on one communicator, since programs repeat their
// calls. It changes no answer, so ranks need not keep theirs alike. Not thread-safe.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <optional>

#include "config/routing/router.h"

namespace venturi {

class RouteTable {
 public:
  explicit RouteTable(std::shared_ptr<const Router> router) : router_(std::move(router)) {}

  [[nodiscard]] const Router& router() const { return *router_; }

  /// Forgets everything if the policy has been replaced.
  void follow(const std::shared_ptr<const Router>& router) {
    if (router != router_) *this = RouteTable(router);
  }

  const Route& route(const Call& call, std::optional<ReducedData> reduced = {}) {
    std::optional<Entry>& entry =
        entries_[(std::size_t(call.collective) * 5 + std::bit_width(call.bytes)) % entries_.size()];
    if (!entry || entry->call != call || entry->reduced != reduced) {
      entry = {call, reduced, router_->route(call, reduced)};
    }
    return entry->route;
  }

  /// `widest_node` never changes.
  const std::optional<Route>& merged_route_if_equal(const Call& call, int widest_node) {
    if (call != merged_call_) {
      merged_call_ = call;
      merged_route_ = router_->merged_route_if_equal(call, widest_node);
    }
    return merged_route_;
  }

  /// For calls like this one, of any size and on that many `nodes`.
  std::uint64_t floor(const Call& call, Range nodes) {
    if (nodes != nodes_) floors_ = {};
    nodes_ = nodes;
    std::uint64_t& floor = floors_[std::size_t(call.collective)][call.merged ? 1 : 0];
    const auto ranks = std::uint64_t(call.ranks);
    if (floor == 0) {
      floor = router_->floor(call.form, call.collective, call.inter, {ranks, ranks}, nodes,
                             call.merged);
    }
    return floor;
  }

 private:
  struct Entry {
    Call call;
    std::optional<ReducedData> reduced;
    Route route;
  };

  std::shared_ptr<const Router> router_;
  std::array<std::optional<Entry>, 16> entries_;
  std::optional<Call> merged_call_;
  std::optional<Route> merged_route_;
  Range nodes_;
  /// Zero until they are needed.
  std::array<std::array<std::uint64_t, 2>, collectives.size()> floors_{};
};

}  // namespace venturi
