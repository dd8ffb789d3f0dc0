// The requests of the program's that a Start, Wait or Test must not just pass on to MPI: persistent
// sends and receives, our collectives, and native reductions with a user's op.
//
// All of them are MPI's own, so they mix with any others in any binding.
#pragma once

#include <mpi.h>

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "shim/errors.h"
#include "shim/progress/progress.h"
#include "shim/progress/worker.h"

namespace venturi {

class RequestTable {
 public:
  /// Starts a persistent request. It may call `start_natively` and give MPI_REQUEST_NULL, or give a
  /// substitute, which is completed in the request's place.
  using Start = std::function<MPI_Request(const std::function<void()>& start_natively)>;

  struct Entry {
    Start start;
    /// While it is active.
    MPI_Request substitute = MPI_REQUEST_NULL;

    /// Only for a collective that the worker runs.
    std::shared_ptr<nonblocking::QueuedCall> call;
    /// On the program's thread, when that has learnt that the `call` is complete.
    std::function<Failure()> finish;

    bool has_user_op = false;
    /// While a request with a user's op is active.
    std::unique_ptr<nonblocking::ProgressLeftToProgram> progress;
  };

  /// One of the requests in a call's array.
  struct Found {
    std::size_t index = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    std::shared_ptr<Entry> entry;
  };

  [[nodiscard]] static bool empty() { return size_.load(std::memory_order_relaxed) == 0; }

  static void add(MPI_Request request, Entry entry);
  /// With `only`, it does nothing if another thread's new request has taken the handle.
  static void forget(MPI_Request request, const Entry* only = nullptr);
  /// In the order of `requests`.
  [[nodiscard]] static std::vector<Found> find(std::span<const MPI_Request> requests);

  // These are the MPI calls of their names, for any request. `native` is MPI's own.
  using Native = int (*)(MPI_Request*);
  static int start(Native native, MPI_Request* request);
  static int cancel(Native native, MPI_Request* request);
  static int free(Native native, MPI_Request* request);

 private:
  static std::shared_ptr<Entry> find(const MPI_Request* request);

  static inline std::atomic<std::size_t> size_;
};

}  // namespace venturi
