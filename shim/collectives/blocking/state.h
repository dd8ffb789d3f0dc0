// All that is kept with one of the user's communicators. It is made by the first call that is not
// known to be small, and changes only in ways that are the same on all ranks.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "shim/comm/blocking_channel.h"
#include "shim/collectives/blocking/announcements.h"
#include "shim/runtime/configuration.h"
#include "config/routing/learner.h"
#include "shim/collectives/blocking/native_calls.h"
#include "config/routing/epoch.h"

namespace venturi {

/// The path that the root of a Gatherv has chosen for a sender.
struct Grant {
  Path path = Path::native;
  std::int64_t calls_left = 0;
};

class RouteCache {
 public:
  /// For a collective whose size some rank does not know.
  struct Unsized {
    explicit Unsized(std::uint64_t floor) : announcements(floor) {}

    SizeProbe probe;
    Announcements announcements;
    /// In large calls, as this rank sees them.
    std::uint64_t carried_bytes = 0;
    /// Some rank's buffers were on a GPU when the ranks last compared, or may be until they do.
    bool on_device = false;
    /// This rank has had an edge for us since the ranks last compared.
    bool wanted_any = false;
    /// Native MPI has won, so until the ranks next compare no edge is even looked at.
    bool all_native = false;
    std::optional<std::vector<int>> pairing;
    /// By root and size class.
    std::map<std::pair<int, int>, Grant> grants;
  };

  RouteCache(const Job& job, const Membership& user,
             std::shared_ptr<const Configuration> configuration);

  [[nodiscard]] const Settings& settings() const { return configuration_->settings; }
  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] Learner& learner() { return learner_; }
  [[nodiscard]] Unsized& unsized(Collective collective);
  [[nodiscard]] NativeCalls& native_calls() { return native_calls_; }
  /// When the ranks tell each other whether a bound applies to their data.
  [[nodiscard]] SizeProbe& type_probe(Learner::Kind kind) { return type_probes_[kind]; }

  /// No smaller call is accelerated.
  [[nodiscard]] std::uint64_t floor(Collective collective);

  /// Counts a large call whose size all ranks know, and sets up if that is now repaid. Collective.
  void carry(Collective collective, std::uint64_t bytes);
  /// The same for any call whose size some rank does not know; `bytes` is this rank's own view.
  void carry_unsized(Collective collective, std::uint64_t bytes);

  /// While there is no channel.
  [[nodiscard]] Reason why_no_channel() const { return why_no_channel_; }

 private:
  [[nodiscard]] bool may_set_up();
  void set_up_if_repaid(Collective collective, std::uint64_t carried_bytes);

  std::shared_ptr<const Configuration> configuration_;
  Context context_;
  /// Zero until they are needed.
  std::array<std::uint64_t, collectives.size()> floors_{};
  std::uint64_t carried_bytes_ = 0;
  /// After a failed set-up, the next must be repaid anew.
  std::uint64_t bytes_at_failure_ = 0;
  Reason why_no_channel_ = Reason::not_set_up;
  std::array<std::unique_ptr<Unsized>, collectives.size()> unsized_;
  Learner learner_;
  NativeCalls native_calls_;
  std::map<Learner::Kind, SizeProbe> type_probes_;
};

}  // namespace venturi
