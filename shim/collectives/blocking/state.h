// What is kept for the blocking calls on one of the program's communicators. It is made by the
// first call that is not known to be small, and changes only in ways that are the same on all
// ranks.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "config/routing/epoch.h"
#include "config/routing/learner.h"
#include "shim/collectives/blocking/announcements.h"
#include "shim/collectives/blocking/native_calls.h"
#include "shim/collectives/call_routes.h"
#include "shim/comm/blocking_channel.h"
#include "shim/runtime/configuration.h"

namespace venturi {

/// The path that the root of a Gatherv has chosen for a sender.
struct Grant {
  Path path = Path::native;
  Epoch epoch;
};

class BlockingState {
 public:
  static constexpr Form form = Form::blocking;

  /// For a collective whose size some rank does not know.
  struct Unsized {
    explicit Unsized(std::uint64_t floor) : announcements(floor) {}

    /// The ranks compare their sizes once an epoch, since that adds half to a small call's time. A
    /// communicator that is made for a call or two never pays.
    Epoch epoch{first_comparison};
    Announcements announcements;
    /// In large calls, as this rank sees them.
    std::uint64_t carried_bytes = 0;
    /// Some rank's buffers were on a GPU when the ranks last compared, or may be until they do.
    bool on_device = false;
    /// Since the last comparison, this rank had a block that it wanted to accelerate.
    bool wanted_any = false;
    /// Native MPI has won, so until the ranks next compare no edge is even looked at.
    bool all_native = false;
    /// The ranks exchange their blocks' sizes until so many calls in a row were not merged.
    int tries_to_merge = 0;
    std::optional<std::vector<int>> pairing;
    /// By root and size class.
    std::map<std::pair<int, int>, Grant> grants;
  };

  BlockingState(Communicator& communicator, const Job& job,
                std::shared_ptr<const Configuration> configuration);

  [[nodiscard]] const Configuration& configuration() const { return *configuration_; }
  [[nodiscard]] const Settings& settings() const { return configuration_->settings; }
  [[nodiscard]] BlockingChannel& channel() { return channel_; }
  [[nodiscard]] CallRoutes routes_of(const Invocation& call) {
    return {call, form, job_, communicator_, routes_};
  }
  [[nodiscard]] Learner& learner() { return learner_; }
  [[nodiscard]] Unsized& unsized(const Invocation& call);
  [[nodiscard]] NativeCalls& native_calls() { return native_calls_; }
  /// When the ranks tell each other whether a bound applies to their data.
  [[nodiscard]] Epoch& type_epoch(Learner::Kind kind) {
    return type_epochs_.try_emplace(kind, first_comparison).first->second;
  }

  /// Collective. Adds a call whose size all ranks know to the total, and opens the channel once
  /// that total justifies its Allgather.
  void carry(const Invocation& call);
  /// The same for any call whose size some rank does not know; `bytes` is this rank's own view.
  void carry_unsized(const Invocation& call, std::uint64_t bytes);

  /// While there is no channel.
  [[nodiscard]] Reason why_no_channel() const { return why_no_channel_; }

 private:
  static constexpr std::uint64_t first_comparison = 4;

  [[nodiscard]] bool may_set_up();
  void set_up_if_repaid(const Invocation& call, std::uint64_t carried_bytes);

  Communicator& communicator_;
  const Job& job_;
  std::shared_ptr<const Configuration> configuration_;
  RouteTable routes_;
  BlockingChannel channel_;
  std::uint64_t carried_bytes_ = 0;
  /// After a failed set-up, the next must be repaid anew.
  std::uint64_t bytes_at_failure_ = 0;
  Reason why_no_channel_ = Reason::not_set_up;
  std::array<std::unique_ptr<Unsized>, collectives.size()> unsized_;
  Learner learner_;
  NativeCalls native_calls_;
  std::map<Learner::Kind, Epoch> type_epochs_;
};

}  // namespace venturi
