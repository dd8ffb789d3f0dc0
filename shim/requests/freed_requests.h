// Operations whose request the user has freed, or never had. Later calls complete them.
#pragma once

#include "shim/requests/operation.h"

namespace venturi::p2p {

class FreedRequests {
 public:
  [[nodiscard]] static bool empty() { return size_.load(std::memory_order_relaxed) == 0; }

  /// Takes over the request, which is not in the table.
  static void add(MPI_Request request, std::shared_ptr<Operation> operation);

  /// Delivers what has arrived, and releases what has left.
  static void poll();

  /// For MPI_Finalize.
  static void drain();

 private:
  static inline std::atomic<std::size_t> size_;
};

/// MPI_Request_free.
int free_request(MPI_Request* request);

}  // namespace venturi::p2p
