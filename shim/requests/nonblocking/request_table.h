// The requests that the program holds for our calls, and what waiting for them or starting them
// does.
//
// They are MPI's own, so every Wait and Test form completes them, in any company and any binding.
#pragma once

#include <mpi.h>

#include <functional>
#include <span>
#include <unordered_map>

#include "shim/requests/nonblocking/pending_call.h"

namespace venturi::nonblocking {

class RequestTable {
 public:
  explicit RequestTable(Worker& worker) : worker_(worker) {}

  /// A generalized request.
  MPI_Request add_nonblocking(const std::shared_ptr<PendingCall>& call);
  /// A generalized request cannot be persistent. This is a persistent receive, which the worker
  /// ends with a message to its own rank on `comm` and `tag`.
  MPI_Request add_persistent(const std::shared_ptr<PendingCall>& call, MPI_Comm comm, int tag,
                             std::function<void()> on_start);
  /// For a native persistent request.
  void watch(MPI_Request request, std::function<void()> on_start);
  void forget(MPI_Request request);

  void started(std::span<const MPI_Request> requests);

  /// These sleep for as long as MPI's Wait would spin against the worker.
  void sleep_until_all(std::span<const MPI_Request> requests);
  void sleep_until_any(std::span<const MPI_Request> requests);

 private:
  struct Entry {
    std::shared_ptr<PendingCall> call;
    std::function<void()> on_start;
  };
  struct Generalized;

  void add(MPI_Request request, Entry entry);
  [[nodiscard]] std::shared_ptr<const Entry> find(MPI_Request request);

  Worker& worker_;
  /// MPI's callbacks take it, so it is never held across an MPI call.
  std::mutex mutex_;
  std::unordered_map<MPI_Request, std::shared_ptr<const Entry>> entries_;
  std::atomic<std::size_t> size_ = 0;
};

}  // namespace venturi::nonblocking
