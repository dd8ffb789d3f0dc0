// The communicators on which nothing will ever be accelerated or recorded. A native call within a
// node can take 50 nanoseconds, so these must cost no more than one comparison.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <functional>

namespace venturi {

class Bypass {
 public:
  [[nodiscard]] static bool has(MPI_Comm comm) {
    return slot(comm).load(std::memory_order_relaxed) == comm;
  }

  /// May push another out.
  static void add(MPI_Comm comm) { slot(comm).store(comm, std::memory_order_relaxed); }

  /// When the communicator's attribute is deleted, and so before its handle can be reused.
  static void remove(MPI_Comm comm) { slot(comm).compare_exchange_strong(comm, MPI_Comm{}); }

 private:
  static std::atomic<MPI_Comm>& slot(MPI_Comm comm) {
    static std::array<std::atomic<MPI_Comm>, 64> slots{};
    return slots[std::hash<MPI_Comm>{}(comm)*0x9e3779b97f4a7c15 >> 58];
  }
};

}  // namespace venturi
