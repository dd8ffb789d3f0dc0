// One call of the Wait, Test or Request_get_status families.
#pragma once

#include <span>
#include <vector>

#include "shim/requests/pending.h"
#include "shim/requests/persistent_requests.h"

namespace venturi::p2p {

class Completion {
 public:
  /// The Request_get_status forms only ask, and leave the requests active.
  enum class Effect : std::uint8_t { completes, asks };

  /// Whether the native call alone would do.
  [[nodiscard]] static bool is_needless() {
    return !GeneralizedRequest::any_exists() && Pending::empty() && PersistentRequests::empty();
  }

  /// The native calls are to use `requests`, in which substitutes stand meanwhile.
  Completion(std::span<MPI_Request> requests, Effect effect);
  ~Completion();
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;

  /// Gives the result of `test` or of `wait`, the native Test and Wait forms of this call. `test`
  /// also sets whether the wait is over.
  int wait(const std::function<int(int& done)>& test, const std::function<int()>& wait);

  // One of these takes the native result, and gives that for the program. `done` tells whether the
  // call has reported any request as complete.
  int finish_one(int result, bool done, MPI_Status* status);
  /// `count` of the `statuses` were filled.
  int finish_several(int result, bool done, MPI_Status* statuses, int count);

  /// For the callback in which MPI asks a generalized request for its status.
  static void report(const GeneralizedRequest::Outcome& outcome, MPI_Status& status);

 private:
  /// The error that `report` left in this status, which is made whole again.
  int take_error(MPI_Status& status) const;
  int raise(int error) const;

  std::span<MPI_Request> requests_;
  Effect effect_;
  std::vector<PersistentRequests::Found> persistent_;
  /// MPI may call code that waits for other requests.
  Completion* outer_;
  bool met_ours_ = false;
  std::vector<GeneralizedRequest::Outcome> failures_;
};

/// MPI_Wait.
int wait_for(MPI_Request* request, MPI_Status* status);

}  // namespace venturi::p2p
