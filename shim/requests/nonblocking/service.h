// The way of a nonblocking or persistent call: routed in its start call, and run by the worker.
#pragma once

#include "shim/requests/nonblocking/request_table.h"

namespace venturi::nonblocking {

/// These two follow from this rank's own settings, and so can be asked before MPI_Init.
bool is_wanted();
bool wants_threads();

class Service {
 public:
  /// Collective, in MPI_Init.
  static void start(Runtime& runtime);
  /// Null unless a rule has the key. It lives on after MPI_Finalize, as requests may.
  [[nodiscard]] static Service* running() { return running_.load(std::memory_order_acquire); }

  /// A start call or an `_init` call. Gives an MPI error code.
  static int initiate(const Arguments& arguments, const Initiation& initiation);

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
  int take(const Arguments& arguments, const Initiation& initiation);
  Place find_place(const Invocation& call, const StartRoute& route, bool persistent);
  void accelerate(const Invocation& call, StartRoute route, const Place& place,
                  const Initiation& initiation);
  int leave_native(const Invocation& call, const StartRoute& route, const Place& place,
                   const Initiation& initiation);
  [[nodiscard]] std::function<void()> recording_of(const Invocation& call, const StartRoute& route);

  static inline std::atomic<Service*> running_;

  Runtime& runtime_;
  /// What keeps all calls native, or else `accelerated`.
  Reason obstacle_ = Reason::accelerated;
  /// For agreements, and for the ends of persistent calls.
  MPI_Comm comm_ = MPI_COMM_NULL;
  Worker worker_;
  RequestTable requests_{worker_};
};

}  // namespace venturi::nonblocking
