// Asks the router about one call, blocking or not, at any size that the ranks may find it to have.
#pragma once

#include "config/routing/route_table.h"
#include "shim/collectives/transfer.h"
#include "shim/comm/communicator.h"

namespace venturi {

/// The call as a rule sees it. Where its `nodes` are not known yet, as many as there can be.
Call describe_call(const Invocation& call, Form form, const Job& job, std::optional<int> nodes);

/// Whether all ranks can tell, without a message, that the call does not reach this floor.
inline bool is_known_below(const Invocation& call, std::uint64_t floor) {
  return floor == Router::never || (call.size_known_to() == SizeKnownTo::all && call.bytes < floor);
}

class CallRoutes {
 public:
  CallRoutes(const Invocation& call, Form form, const Job& job, const Communicator& communicator,
             RouteTable& table)
      : call_(call), form_(form), job_(job), communicator_(communicator), table_(table) {}

  [[nodiscard]] const Router& router() const { return table_.router(); }
  [[nodiscard]] Call sized(std::uint64_t bytes) const;

  /// No smaller call of this kind is accelerated on this communicator.
  [[nodiscard]] std::uint64_t floor() const { return floor(call_.collective()); }
  [[nodiscard]] std::uint64_t floor(Collective collective, bool merged = false) const;
  /// Likewise, but also if its blocks are merged.
  [[nodiscard]] std::uint64_t lowest_floor() const;
  [[nodiscard]] bool is_asked_for() const { return router().is_asked_for(sized(floor())); }

  /// For a call that is no reduction.
  [[nodiscard]] Route of_size(std::uint64_t bytes) const { return table_.route(sized(bytes)); }

  /// Nothing unless a call of this size with equal blocks would be merged.
  [[nodiscard]] std::optional<Route> if_merged(std::uint64_t bytes, int widest_node) const {
    return table_.merged_route_if_equal(sized(bytes), widest_node);
  }

  /// Also fills in `spec` for a call of that size.
  Route fill_in(TransferSpec& spec, std::uint64_t bytes, bool merged = false) const;
  /// The same for the edges that this rank sends.
  Route fill_in_for_sender(TransferSpec& spec, const Route& largest_edge) const;

 private:
  const Invocation& call_;
  Form form_;
  const Job& job_;
  const Communicator& communicator_;
  RouteTable& table_;
};

}  // namespace venturi
