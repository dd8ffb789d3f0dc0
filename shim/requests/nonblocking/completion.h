// Our part in one call of a Wait or Test form: before MPI's function it sleeps where that would
// spin against the worker, and afterwards it raises the errors of our calls on this thread.
#pragma once

#include "shim/requests/nonblocking/request_table.h"

namespace venturi::nonblocking {

class Completion {
 public:
  using Waitall = int (*)(int count, MPI_Request* requests, MPI_Status* statuses);

  Completion(RequestTable& table, Worker& worker, std::span<MPI_Request> requests);

  /// Returns at once if MPI's Wait has a native request to look after.
  void sleep_until_any();

  /// The whole call, around MPI's function.
  int wait_all(Waitall native, MPI_Status* statuses);

  // These follow MPI's function, whose `result` they take, and give the call's own.

  /// `index` is that of the completed request, or else negative.
  int finish_one(int result, int index);
  int finish_all(int result, bool completed, MPI_Status* statuses);
  int finish_some(int result, std::span<const int> indices, MPI_Status* statuses);

 private:
  using Found = RequestTable::Found;

  void sleep_until(const Found& ours);
  /// `position_of` gives a request's place among the `completed` statuses, or a negative number.
  int finish(int result, bool has_error_fields, std::size_t completed, MPI_Status* statuses,
             const std::function<int(std::size_t index)>& position_of);

  RequestTable& table_;
  Worker& worker_;
  std::span<MPI_Request> requests_;
  std::vector<Found> found_;
};

}  // namespace venturi::nonblocking
