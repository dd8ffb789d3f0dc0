// Marks a communicator while MPI frees it. The program's attribute callbacks may then still call
// collectives on it, but an attribute that we set would never be deleted.
#pragma once

#include <mpi.h>

#include <utility>

#include "shim/directory.h"

namespace venturi {

class Freeing {
 public:
  explicit Freeing(MPI_Comm comm) : comm_(comm), outer_(std::exchange(innermost_, this)) {
    Directory::remove(comm);
  }
  ~Freeing() { innermost_ = outer_; }
  Freeing(const Freeing&) = delete;
  Freeing& operator=(const Freeing&) = delete;

  /// On this thread.
  [[nodiscard]] static bool under_way(MPI_Comm comm) {
    const Freeing* freeing = innermost_;
    while (freeing != nullptr && freeing->comm_ != comm) freeing = freeing->outer_;
    return freeing != nullptr;
  }

 private:
  static inline thread_local const Freeing* innermost_ = nullptr;

  MPI_Comm comm_;
  const Freeing* outer_;
};

}  // namespace venturi
