// One accelerated call, from its start call to its end. It takes from the user's handles and arrays
// all that it needs when it is made, so they may be freed at once.
#pragma once

#include <cfenv>

#include "shim/collectives/native.h"
#include "shim/collectives/verify.h"
#include "shim/collectives/nonblocking/route.h"
#include "shim/runtime/runtime.h"

namespace venturi::nonblocking {

class PendingCall final : public WatchedOperation {
 public:
  struct Failure {
    int code = MPI_SUCCESS;
    /// Whether MPI has called an error handler for it.
    bool raised = false;
  };

  /// Makes the native calls that go with this one; persistent ones if it is so itself.
  PendingCall(Runtime& runtime, const Invocation& call, StartRoute route,
              std::shared_ptr<Pairing> pairing, const Initiation& initiation);
  ~PendingCall() override;
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;

  /// It is called on the worker. The call may be started again before it returns.
  void on_completion(std::function<void()> completion) { complete_ = std::move(completion); }
  /// Before each `submit` of a persistent call.
  void restart();

  bool ready() noexcept override;
  [[nodiscard]] std::int64_t size() const noexcept override;
  void run(Order order) noexcept override;

  /// On the program's thread, once for each time that the call has run. Else it does nothing.
  Failure finish() noexcept;
  [[nodiscard]] const ErrorHandler& error_handler() const { return *error_handler_; }

  /// Promises a `finish`. Without that, as in a Wait that passes us by, MPI has to raise the error.
  void claim_error() { error_claimed_ = true; }
  [[nodiscard]] int unclaimed_error() const { return error_claimed_ ? MPI_SUCCESS : failure_.code; }

 private:
  [[nodiscard]] std::vector<Arguments> native_calls();
  void note_start();
  int transfer_or_break_off() noexcept;
  void transfer();
  void send_small_edges();
  void record(Reason reason, const Outcome& outcome, Recorder::Clock::time_point start) const;

  Runtime& runtime_;
  std::shared_ptr<const Configuration> configuration_;
  std::shared_ptr<SharedChannel> shared_;
  std::shared_ptr<const ErrorHandler> error_handler_;
  std::shared_ptr<Pairing> pairing_;
  StartRoute route_;
  OwnedArguments arguments_;
  Invocation call_;
  Transfer transfer_;
  std::optional<Verification> verification_;
  OwnedArguments remainder_;
  /// Below the rule's size, but ours all the same. They go as they are.
  Edges small_edges_;
  std::vector<MPI_Request> native_requests_;
  /// This many of them are done.
  std::size_t native_done_ = 0;
  std::function<void()> complete_;
  /// The caller's, so that a sum rounds as a blocking one would.
  std::fenv_t float_environment_{};
  Failure failure_;
  std::atomic<bool> needs_finish_ = false;
  std::atomic<bool> error_claimed_ = false;
};

}  // namespace venturi::nonblocking
