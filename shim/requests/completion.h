// Our part in one call of the Wait, Test or Request_get_status families.
//
// Before MPI's own function, it delivers messages and runs or awaits our collectives. Afterwards it
// raises the errors of both, on the program's thread and on the right communicator.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "shim/requests/pending_messages.h"
#include "shim/requests/request_table.h"

namespace venturi {

class RequestCompletion {
 public:
  /// The Request_get_status forms only ask, and leave the requests active.
  enum class Effect : std::uint8_t { completes, asks };

  /// MPI's own Test form of a Wait. It also sets whether the wait is over.
  using Test = std::function<int(int& done)>;

  /// Whether the native call alone would do.
  [[nodiscard]] static bool is_needless() {
    const nonblocking::Worker* const worker = nonblocking::Worker::of_process();
    return !GeneralizedRequest::any_exists() && PendingMessages::empty() && RequestTable::empty() &&
           (worker == nullptr || !worker->is_busy());
  }

  /// The native calls are to use `requests`, in which substitutes stand meanwhile.
  RequestCompletion(std::span<MPI_Request> requests, Effect effect);
  ~RequestCompletion();
  RequestCompletion(const RequestCompletion&) = delete;
  RequestCompletion& operator=(const RequestCompletion&) = delete;

  /// For a Wait that ends with any of its requests. Gives the result of `test` or of `wait`.
  int wait_for_any(const Test& test, const std::function<int()>& wait);
  /// The whole of MPI_Waitall.
  int wait_for_all(decltype(&PMPI_Waitall) native, MPI_Status* statuses);

  // One of these takes the native result, and gives that for the program.

  /// `index` is that of the completed request, or else negative.
  int finish_one(int result, int index, MPI_Status* status);
  int finish_all(int result, bool completed, MPI_Status* statuses);
  int finish_some(int result, std::span<const int> indices, MPI_Status* statuses);

  /// For the callback in which MPI asks for the status of a send or a receive of ours.
  static void report(const GeneralizedRequest::Outcome& outcome, MPI_Status& status);
  /// False if MPI completes a request in a call that we did not intercept.
  [[nodiscard]] static bool is_under_way();

 private:
  using Found = RequestTable::Found;

  /// The requests that the native call has reported as complete.
  struct Completed {
    std::size_t count = 0;
    /// Empty if the program ignores them.
    std::span<MPI_Status> statuses;
    bool has_error_fields = false;
    /// A request's place among the `statuses`, or a negative number.
    std::function<int(std::size_t index)> position_of;
  };

  struct PlacedFailure {
    Failure failure;
    /// Of a message. Its status has a mark in place of this.
    int source = 0;
    int position = -1;
  };

  static int poll_until_done(const Test& test, const std::function<int()>& wait);
  static void await(const Found& collective);
  void await_any_collective();
  [[nodiscard]] std::ptrdiff_t active_requests() const;
  [[nodiscard]] std::vector<std::size_t> places_of_ours() const;
  int finish(int result, const Completed& completed);
  void finish_entries(const Completed& completed);
  int raise_failures(int result, const Completed& completed);

  std::span<MPI_Request> requests_;
  Effect effect_;
  std::vector<Found> found_;
  /// MPI may call code that waits for other requests.
  RequestCompletion* outer_;
  bool met_a_message_ = false;
  std::vector<PlacedFailure> failures_;
};

/// MPI_Wait.
int wait_for(MPI_Request* request, MPI_Status* status, decltype(&PMPI_Wait) native = PMPI_Wait);

}  // namespace venturi
