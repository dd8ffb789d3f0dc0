// Finds what we know of a communicator without asking MPI. A native call within a node can take 50
// nanoseconds, and one between nodes pays for every further page of ours that it touches.
//
// MPI lets only one thread at a time make a collective call on a communicator, or free it.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <functional>

namespace venturi {

class Communicator;

class Directory {
 public:
  /// Whether nothing will ever be accelerated or recorded on it.
  [[nodiscard]] static bool bypasses(MPI_Comm comm) {
    return slot(comm).bypassed.load(std::memory_order_relaxed) == comm;
  }

  /// May push another out.
  static void bypass(MPI_Comm comm) { slot(comm).bypassed.store(comm, std::memory_order_relaxed); }

  /// Null if it was not added, or found no room.
  [[nodiscard]] static Communicator* find(MPI_Comm comm) {
    const Slot& found = slot(comm);
    return found.owner.load(std::memory_order_relaxed) == comm ? found.state : nullptr;
  }

  /// Pushes none out, since another thread may be reading that one's entry.
  static void add(MPI_Comm comm, Communicator& state) {
    MPI_Comm nobody{};
    if (slot(comm).owner.compare_exchange_strong(nobody, comm)) slot(comm).state = &state;
  }

  /// When the communicator's attribute is deleted, and so before its handle can be reused.
  static void remove(MPI_Comm comm) {
    Slot& found = slot(comm);
    if (found.owner == comm) {
      found.state = nullptr;
      found.owner = MPI_Comm{};
    }
    found.bypassed.compare_exchange_strong(comm, MPI_Comm{});
  }

 private:
  struct Slot {
    std::atomic<MPI_Comm> bypassed;
    std::atomic<MPI_Comm> owner;
    Communicator* state;
  };

  static Slot& slot(MPI_Comm comm) {
    static std::array<Slot, 128> slots{};
    return slots[std::hash<MPI_Comm>{}(comm)*0x9e3779b97f4a7c15 >> 57];
  }
};

}  // namespace venturi
