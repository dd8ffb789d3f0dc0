// A queue's agreements, as messages on a private communicator. Each rank receives them on a tag of
// its own choice.
#pragma once

#include <array>

#include "shim/comm/members.h"
#include "shim/progress/worker.h"
#include "shim/transport/peer_table.h"

namespace venturi::nonblocking {

class MpiAgreement final : public Agreement {
 public:
  /// For the nonblocking calls on MPI_COMM_WORLD, which have a tag set aside.
  MpiAgreement(MPI_Comm comm, std::shared_ptr<const Members> members);
  /// For any others. The ranks learn each other's tags from a nonblocking collective on the user's
  /// communicator, so this must stand where one of the user's does, and an agreement must follow.
  /// They can also learn the `channel_tag` of each, the first on which it receives the calls' data.
  MpiAgreement(MPI_Comm comm, std::shared_ptr<const Members> members, bool has_part,
               int channel_tag = 0);
  ~MpiAgreement() override;
  MpiAgreement(const MpiAgreement&) = delete;
  MpiAgreement& operator=(const MpiAgreement&) = delete;

  void begin(const Values& own) noexcept override;
  std::optional<Values> test() noexcept override;
  [[nodiscard]] std::optional<int> awaited() const noexcept override;

  /// No agreement uses it between a rank and itself.
  [[nodiscard]] int tag() const { return own_.tag; }
  /// It has turned out that no rank has a part in the queue's calls, so they need not be counted.
  [[nodiscard]] bool unused() const { return unused_; }
  /// For the worker, once. Empty until the ranks have learnt each other's `channel_tag`.
  [[nodiscard]] std::vector<Endpoint> take_endpoints() { return std::move(endpoints_); }

 private:
  enum class Stage : std::uint8_t { gathering_peers, gathering_own_group, passing_on, ready };

  struct Announcement {
    static constexpr int ints = 3;
    int tag = 0;
    int has_part = 0;
    int channel_tag = 0;
  };

  bool messages_done();
  void continue_set_up();
  void hear_of_own_group();
  void pass_on_own_group();
  void send_announcements(int first, int count, int reader);
  void post_round();
  [[nodiscard]] int reader_at(int distance) const;
  [[nodiscard]] int writer_at(int distance) const;

  MPI_Comm comm_;
  std::shared_ptr<const Members> members_;
  Announcement own_;
  Stage stage_ = Stage::ready;
  std::atomic<bool> unused_ = false;
  /// Until the set-up ends.
  std::vector<Announcement> announcements_;
  std::vector<Endpoint> endpoints_;
  std::vector<MPI_Request> requests_;

  /// A dissemination: each round doubles the ranks that one has heard of. These are its readers'.
  std::array<int, 31> tags_{};
  int round_ = 0;
  Values largest_{};
  Values heard_{};
};

}  // namespace venturi::nonblocking
