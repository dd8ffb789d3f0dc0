// One accelerated call, from its start call to its end. It takes from the user's handles and arrays
// all that it needs when it is made, so they may be freed at once.
#pragma once

#include <cfenv>

#include "shim/collectives/native.h"
#include "shim/collectives/verify.h"
#include "shim/requests/nonblocking/route.h"
#include "shim/select/runtime.h"

namespace venturi::nonblocking {

class PendingCall final : public Operation {
 public:
  /// On the worker, with an MPI error code. The call may be started again before it returns.
  using Completion = std::function<void(int error)>;

  /// Makes the native calls that go with this one; persistent ones if it is so itself.
  PendingCall(Runtime& runtime, const Invocation& call, StartRoute route,
              std::shared_ptr<Pairing> pairing, const Initiation& initiation);
  ~PendingCall() override;
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;

  void on_completion(Completion completion) { complete_ = std::move(completion); }
  /// Before each `submit` of a persistent call.
  void restart();

  bool ready() noexcept override;
  void run() noexcept override;

 private:
  [[nodiscard]] std::vector<Arguments> native_calls();
  void note_start();
  void transfer();

  Runtime& runtime_;
  std::shared_ptr<const Configuration> configuration_;
  std::shared_ptr<SharedChannel> shared_;
  std::shared_ptr<Pairing> pairing_;
  StartRoute route_;
  OwnedArguments arguments_;
  Invocation call_;
  Transfer transfer_;
  std::optional<Verification> verification_;
  OwnedArguments remainder_;
  std::vector<MPI_Request> native_requests_;
  Completion complete_;
  /// The caller's, so that a sum rounds as a blocking one would.
  std::fenv_t float_environment_{};
  int error_ = MPI_SUCCESS;
};

}  // namespace venturi::nonblocking
