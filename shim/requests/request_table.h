// The requests that need something done when they complete.
#pragma once

#include <span>
#include <vector>

#include "shim/requests/operation.h"

namespace venturi::p2p {

class RequestTable {
 public:
  struct Entry {
    /// In the call's array.
    std::size_t index;
    MPI_Request request;
    std::shared_ptr<Operation> operation;
  };

  [[nodiscard]] static bool empty() { return size_.load(std::memory_order_relaxed) == 0; }

  static void add(MPI_Request request, std::shared_ptr<Operation> operation);
  /// Unless the handle has come to mean another operation.
  static void remove(MPI_Request request, const Operation& operation);
  static std::shared_ptr<Operation> find(MPI_Request request);

  /// Those of `requests` that are here, in order. With `borrow` all but the persistent ones leave
  /// the table: as soon as MPI frees a handle, it may give the same one to another thread.
  static std::vector<Entry> find_all(std::span<const MPI_Request> requests, bool borrow);

 private:
  static inline std::atomic<std::size_t> size_;
};

}  // namespace venturi::p2p
