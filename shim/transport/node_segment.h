// Memory that the job's ranks on one node share.
//
// It is an anonymous file that the others open through its creator's /proc entry. So it has no name
// that a killed job could leave behind, and takes nothing from a small /dev/shm.
#pragma once

#include <mpi.h>

#include "algorithms/engine/shared_slots.h"

namespace venturi {

class NodeSegment {
 public:
  NodeSegment() = default;
  /// Waits for nobody.
  ~NodeSegment();
  NodeSegment(const NodeSegment&) = delete;
  NodeSegment& operator=(const NodeSegment&) = delete;

  /// Collective over `node`. Unless all its ranks succeed, none has any slots.
  void attach(MPI_Comm node);

  [[nodiscard]] SharedSlots& slots() { return slots_; }

 private:
  Bytes memory_;
  SharedSlots slots_;
};

}  // namespace venturi
