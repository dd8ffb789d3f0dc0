// The requests that the program holds for our calls, and the native ones that we must follow.
//
// Ours are MPI's own, so every Wait and Test form completes them, in any company and any binding.
#pragma once

#include <mpi.h>

#include <functional>
#include <span>
#include <unordered_map>

#include "shim/collectives/nonblocking/started_call.h"
#include "shim/progress/progress.h"

namespace venturi::nonblocking {

class RequestTable {
 public:
  struct Entry {
    /// Null for a native request.
    std::shared_ptr<PendingCall> call;
    std::function<void()> on_start;
    bool has_user_op = false;
    /// While a request with a user's op is active.
    std::unique_ptr<ProgressLeftToProgram> progress;
  };

  struct Found {
    /// In the program's array.
    std::size_t index = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    std::shared_ptr<Entry> entry;
  };

  /// A generalized request.
  MPI_Request add_nonblocking(const std::shared_ptr<PendingCall>& call);
  /// A generalized request cannot be persistent. This is a persistent receive, which the worker
  /// ends with a message to its own rank on `comm` and `tag`.
  MPI_Request add_persistent(const std::shared_ptr<PendingCall>& call, MPI_Comm comm, int tag,
                             std::function<void()> on_start);
  void add(MPI_Request request, Entry entry);

  void forget(MPI_Request request);
  /// Does nothing if another thread's new request has taken the handle.
  void forget(const Found& found);

  /// In the order of `requests`.
  [[nodiscard]] std::vector<Found> find(std::span<const MPI_Request> requests);

 private:
  struct Generalized;

  /// With `only` null, whichever entry the request has.
  void erase(MPI_Request request, const Entry* only);

  /// MPI's callbacks take it, so it is never held across an MPI call.
  std::mutex mutex_;
  std::unordered_map<MPI_Request, std::shared_ptr<Entry>> entries_;
  std::atomic<std::size_t> size_ = 0;
};

}  // namespace venturi::nonblocking
