// One call of the Wait, Test or Request_get_status families.
#pragma once

#include "shim/requests/request_table.h"

namespace venturi::p2p {

/// Made before the native call. One of the `finish` functions takes that call's result and outputs,
/// and gives the result for the user. A null `flag` is that of a Wait.
class Completion {
 public:
  /// The Request_get_status forms only ask, and leave the requests active.
  enum class Effect : std::uint8_t { completes, asks };

  /// The native call is to use `requests`, in which substitutes stand meanwhile.
  Completion(std::span<MPI_Request> requests, Effect effect);
  ~Completion();
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;

  /// For the native call: the user's own, unless they are ignored and we need them.
  MPI_Status* status(MPI_Status* of_user);
  MPI_Status* statuses(MPI_Status* of_user);

  int finish_one(int result, const int* flag, const int* index);
  int finish_all(int result, const int* flag);
  int finish_some(int result, const int* count, const int* indices);

 private:
  int finish_listed(int result, std::size_t count, const int* indices);
  /// Null unless it has an error to raise, which is then in `error`.
  const Operation* finish(std::size_t index, MPI_Status& status, bool failed, int& error);

  std::span<MPI_Request> requests_;
  Effect effect_;
  std::vector<RequestTable::Entry> entries_;
  MPI_Status* statuses_ = nullptr;
  MPI_Status own_status_{};
  std::vector<MPI_Status> own_statuses_;
};

/// MPI_Wait.
int wait_for(MPI_Request& request, MPI_Status* status);

}  // namespace venturi::p2p
