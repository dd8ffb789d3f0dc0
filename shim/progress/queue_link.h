// Connects the ranks of one of the worker's queues, so that they can agree on its order.
#pragma once

#include <optional>

#include "shim/comm/agreement.h"
#include "shim/comm/members.h"
#include "shim/progress/worker.h"

namespace venturi::nonblocking {

class QueueLink final : public Queue::Link {
 public:
  /// For the nonblocking calls on MPI_COMM_WORLD, which have tags set aside.
  QueueLink(MPI_Comm comm, std::shared_ptr<const Members> members);
  /// For any others. It starts an Iallgather of the tags on the user's communicator. So make it
  /// only inside a nonblocking collective that all ranks start, and then submit to its queue, so
  /// that the worker completes it. `channel_tag` is the first on which this rank receives the
  /// calls' data.
  QueueLink(MPI_Comm comm, const std::shared_ptr<const Members>& members, bool has_part,
            int channel_tag = 0);

  void begin(const Values& own) noexcept override;
  std::optional<Values> test() noexcept override;
  [[nodiscard]] std::optional<int> awaited() const noexcept override;

  /// No agreement uses it.
  [[nodiscard]] int self_tag() const { return transport_.self_tag(); }
  /// It has turned out that no rank has a part in the queue's calls, so they need not be counted.
  [[nodiscard]] bool unused() const { return unused_; }
  /// For the worker, once. Empty until the ranks have learnt each other's `channel_tag`.
  [[nodiscard]] std::vector<Endpoint> take_channel_endpoints() {
    return std::move(channel_endpoints_);
  }

 private:
  enum class Stage : std::uint8_t { gathering_peers, gathering_own_group, passing_on, ready };

  /// What a rank tells the others at set-up.
  struct Member {
    static constexpr int ints = 3;
    int queue_tag = 0;
    int has_part = 0;
    int channel_tag = 0;
  };

  QueueLink(MPI_Comm comm, std::shared_ptr<const Members> members, TagSpace tags);

  /// False while it has to wait.
  bool advance_set_up();
  void hear_of_own_group();
  void pass_on_own_group();
  [[nodiscard]] Bytes bytes_of(int first, int count);
  [[nodiscard]] std::vector<Endpoint> endpoints(int Member::*tag) const;

  std::shared_ptr<const Members> members_;
  Member own_;
  MpiTransport transport_;
  Stage stage_ = Stage::ready;
  std::atomic<bool> unused_ = false;
  // Until the set-up ends.
  MPI_Request gathering_ = MPI_REQUEST_NULL;
  std::vector<Member> heard_;
  std::vector<Endpoint> channel_endpoints_;

  Values values_{};
  std::optional<Agreement> agreement_;
};

}  // namespace venturi::nonblocking
