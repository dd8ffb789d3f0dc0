// The way of a nonblocking or persistent call: routed in its start call, and run by the worker.
#pragma once

#include "shim/requests/nonblocking/request_table.h"

namespace venturi::nonblocking {

/// These two follow from this rank's own settings, and so can be asked before MPI_Init.
bool is_wanted();
bool wants_threads();

/// Before MPI_Init: why this rank does not ask for MPI_THREAD_MULTIPLE, to follow "on rank N".
void note_obstacle_to_threads(std::string why);

class Service {
 public:
  /// Collective, in MPI_Init.
  static void start(Runtime& runtime);
  /// In MPI_Finalize: finishes all calls, and leaves later ones native.
  static void stop();
  /// Null unless a rule has the key. It lives on after MPI_Finalize, as requests may.
  [[nodiscard]] static Service* running() { return running_.load(std::memory_order_acquire); }

  /// Whether the worker has had anything to do for this communicator.
  [[nodiscard]] static bool has_queue(MPI_Comm comm);

  /// A start call or an `_init` call. Gives an MPI error code.
  static int initiate(const Arguments& arguments, const Initiation& initiation);

  /// Makes the `native` call of a scan, which no rule takes but which may have a user's op.
  int initiate_scan(MPI_Op op, const Initiation& initiation);

  [[nodiscard]] bool has_worker() const { return obstacle_ == Reason::accelerated; }
  [[nodiscard]] RequestTable& requests() { return requests_; }
  [[nodiscard]] Worker& worker() { return worker_; }

 private:
  /// Where a call stands among those that its ranks start in the same order.
  struct Place {
    std::shared_ptr<Queue> queue;
    /// Only for a persistent call.
    std::shared_ptr<MpiAgreement> agreement;
    std::shared_ptr<Pairing> pairing;
  };

  explicit Service(Runtime& runtime);
  bool start_worker_on_all_ranks();
  int take(const Arguments& arguments, const Initiation& initiation);
  void open_queue(CommunicatorState& state);
  Place find_place(const Invocation& call, const StartRoute& route, bool persistent);
  void accelerate(const Invocation& call, StartRoute route, const Place& place,
                  const Initiation& initiation);
  int leave_native(const Invocation& call, const StartRoute& route, const Place& place,
                   const Initiation& initiation);
  int follow_native(MPI_Op op, const Initiation& initiation, const auto& native,
                    std::function<void()> on_start);
  [[nodiscard]] std::function<void()> recording_of(const Invocation& call, const StartRoute& route);

  static inline std::atomic<Service*> running_;

  Runtime& runtime_;
  /// What keeps all calls native, or else `accelerated`.
  Reason obstacle_ = Reason::accelerated;
  /// For agreements, notices of failures, and the ends of persistent calls.
  MPI_Comm comm_ = MPI_COMM_NULL;
  Worker worker_;
  std::optional<FailureNotices> notices_;
  RequestTable requests_;
};

}  // namespace venturi::nonblocking
