// The request that the program holds for a collective of ours, or for a send or a receive that
// needs us when it ends. We complete it, so the program cannot see it end before the data is in
// place.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <functional>
#include <memory>

#include "shim/errors.h"

namespace venturi {

class GeneralizedRequest {
 public:
  /// That of a message completes when each of its parts has ended. MPI_Isendrecv has both.
  enum class Part : std::uint8_t { send, receive };

  struct Outcome {
    MPI_Status status{};
    Failure failure;
  };

  static std::shared_ptr<GeneralizedRequest> start();
  /// When MPI releases this one, it leaves the RequestTable.
  static std::shared_ptr<GeneralizedRequest> start_for_collective();
  /// Whether a call of the Wait family may meet one.
  [[nodiscard]] static bool any_exists() { return existing_.load(std::memory_order_relaxed) > 0; }

  GeneralizedRequest() { ++existing_; }
  ~GeneralizedRequest() { --existing_; }
  GeneralizedRequest(const GeneralizedRequest&) = delete;
  GeneralizedRequest& operator=(const GeneralizedRequest&) = delete;

  [[nodiscard]] MPI_Request handle() const { return handle_; }

  /// `resource` is released when the program learns that the request is complete.
  void hold(std::shared_ptr<void> resource) { resource_ = std::move(resource); }

  // These three are called under the `MessageLock`, and all parts begin before any ends.
  void begin(Part part, MPI_Request native);
  /// Where there are both parts, the status is that of the receive.
  void set_outcome(Part part, Outcome outcome);
  /// Follows each `set_outcome`.
  void end();

  /// For a collective, in place of those three.
  void complete(int error);

  /// MPI_Cancel, for any request.
  static int cancel(decltype(&PMPI_Cancel) native, MPI_Request* request);

 private:
  static int on_query(void* state, MPI_Status* status);
  static int on_free(void* state);
  static int on_cancel(void* state, int is_complete);

  static inline std::atomic<std::size_t> existing_;

  MPI_Request handle_ = MPI_REQUEST_NULL;
  std::array<MPI_Request, 2> natives_{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  int open_parts_ = 0;
  bool receives_ = false;
  bool is_collective_ = false;
  Outcome outcome_;
  std::atomic_flag queried_;
  std::shared_ptr<void> resource_;
};

}  // namespace venturi
