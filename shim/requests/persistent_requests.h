// The program's persistent sends and receives that may involve a frame. A generalized request
// cannot be persistent, so the program holds MPI's own, and a start may run a substitute instead.
#pragma once

#include <mpi.h>

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace venturi::p2p {

class PersistentRequests {
 public:
  /// Gives the substitute, or else calls `start_natively` and gives MPI_REQUEST_NULL.
  using Start = std::function<MPI_Request(const std::function<void()>& start_natively)>;

  struct Entry {
    Start start;
    /// While it is active.
    MPI_Request substitute = MPI_REQUEST_NULL;
  };

  /// One of the requests in a call's array.
  struct Found {
    std::size_t index;
    MPI_Request request;
    Entry* entry;
  };

  [[nodiscard]] static bool empty() { return size_.load(std::memory_order_relaxed) == 0; }

  static void add(MPI_Request request, Start start);
  /// Unless MPI has since given the handle to another entry.
  static void remove(MPI_Request request, const Entry* entry);
  static std::vector<Found> find_all(std::span<const MPI_Request> requests);

  // These are the MPI calls of their names, for any request.
  static int start(MPI_Request* request);
  static int cancel(MPI_Request* request);
  static int free(MPI_Request* request);

 private:
  static Entry* find(const MPI_Request* request);

  static inline std::atomic<std::size_t> size_;
};

}  // namespace venturi::p2p
