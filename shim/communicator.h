// What we keep for one of the user's communicators, in an attribute of it.
//
// It is set up in two collective steps, each as late as possible: `greet` at the first call, and
// `open` at the first that might be accelerated.
#pragma once

#include <mpi.h>

#include <array>
#include <memory>
#include <optional>

#include "shim/call/count_swaps.h"
#include "shim/call/learner.h"
#include "shim/directory.h"
#include "shim/link/channel.h"
#include "shim/runtime.h"

namespace venturi {

class Communicator {
 public:
  static constexpr std::uint64_t never = UINT64_MAX;

  /// Null while it is being freed.
  static Communicator* of(MPI_Comm comm) {
    Communicator* const known = Directory::find(comm);
    return known != nullptr ? known : from_attribute(comm);
  }

  [[nodiscard]] const Membership& user() const { return user_; }
  [[nodiscard]] const Settings& settings() const { return configuration_->settings; }
  [[nodiscard]] bool foreign() const { return foreign_; }

  /// Whether a call that goes native needs nothing more from us.
  [[nodiscard]] bool quiet() const { return quiet_; }

  /// Whether no call of any kind will be accelerated, and the directory may say so.
  [[nodiscard]] bool idle() const { return idle_ && calls_until_listed_ == 0; }

  /// No smaller call is accelerated.
  [[nodiscard]] std::uint64_t floor(Collective collective) const {
    return floors_[static_cast<std::size_t>(collective)];
  }

  /// For every valid call until `quiet`. If the ranks seem to share a node, it soon makes sure.
  void greet();
  /// After a failure, tries again on ever fewer calls.
  void open(Need need);

  [[nodiscard]] bool bounds_pairs() const { return configuration_->bounds_pairs; }

  /// Null before `open`, and after it if nothing can or will be accelerated.
  [[nodiscard]] Channel* channel() const { return channel_.get(); }
  [[nodiscard]] Learner& learner() { return learner_; }
  [[nodiscard]] CountSwaps& count_swaps() { return count_swaps_; }

  /// Until `open` has counted the nodes, calls are below the floor whatever their number.
  [[nodiscard]] Call call(Collective collective, std::uint64_t bytes) const {
    return {collective, user_.inter, bytes, user_.all_ranks(),
            nodes_.value_or(std::min(user_.all_ranks(), 2))};
  }

 private:
  explicit Communicator(MPI_Comm comm);
  static Communicator* from_attribute(MPI_Comm comm);

  void set_floors();

  Membership user_;
  std::shared_ptr<const Configuration> configuration_;
  bool foreign_ = false;
  bool greeted_ = false;
  std::uint64_t opens_asked_ = 0;
  bool quiet_ = false;
  bool idle_ = false;
  /// PMPI_Comm_free escapes `Freeing`, so the few calls of a callback must leave no entry behind.
  int calls_until_listed_ = 16;
  int calls_until_node_count_ = 0;
  std::optional<int> nodes_;
  std::array<std::uint64_t, collective_names.size()> floors_{};
  std::unique_ptr<Channel> channel_;
  Learner learner_;
  CountSwaps count_swaps_;
};

}  // namespace venturi
