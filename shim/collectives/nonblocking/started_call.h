// An Operation that the worker runs, from its start call to its end. It takes from the program's
// handles and arrays all that it needs when it is made, so they may be freed at once.
#pragma once

#include <cfenv>

#include "shim/collectives/native.h"
#include "shim/collectives/nonblocking/route.h"
#include "shim/collectives/operation.h"
#include "shim/runtime/runtime.h"

namespace venturi::nonblocking {

class StartedCall final : public WatchedCall {
 public:
  /// Starts the native calls that go with this one; persistent ones if it is so itself.
  StartedCall(Runtime& runtime, const Invocation& call, StartRoute route,
              std::shared_ptr<Pairing> pairing, const Initiation& initiation);
  ~StartedCall() override;
  StartedCall(const StartedCall&) = delete;
  StartedCall& operator=(const StartedCall&) = delete;

  /// The worker calls it with the call's error. The call may be started again before it returns.
  void on_completion(std::function<void(int error)> completion) {
    complete_ = std::move(completion);
  }
  /// Before each `submit` of a persistent call.
  void restart();

  bool ready() noexcept override;
  [[nodiscard]] std::int64_t size() const noexcept override;
  void run(Order order) noexcept override;

  /// On the program's thread, once for each time that the call has run. Else it does nothing.
  Failure finish() noexcept;

 private:
  void note_start();
  void note_native_error(int error);
  int transfer_or_break_off() noexcept;
  void ask_for_sizes();
  bool try_to_merge(OwnBlocks own_blocks);
  void transfer();

  Runtime& runtime_;
  std::shared_ptr<const Configuration> configuration_;
  std::shared_ptr<NonblockingChannel> shared_;
  std::shared_ptr<const ErrorHandler> error_handler_;
  std::shared_ptr<Pairing> pairing_;
  bool persistent_;
  StartRoute route_;
  OwnedArguments arguments_;
  Invocation call_;
  Operation operation_;
  std::vector<MPI_Request> native_requests_;
  /// This many of them are done.
  std::size_t native_done_ = 0;
  std::function<void(int error)> complete_;
  /// The caller's, so that a sum rounds as a blocking one would.
  std::fenv_t float_environment_{};
  int error_ = MPI_SUCCESS;
  /// MPI has called an error handler for it.
  bool error_is_raised_ = false;
  std::atomic<bool> needs_finish_ = false;
};

}  // namespace venturi::nonblocking
