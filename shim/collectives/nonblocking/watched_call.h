// A queued call that says so once when it has long waited for the other ranks to start it.
#pragma once

#include "shim/collectives/invocation.h"
#include "shim/log.h"
#include "shim/progress/worker.h"
#include "shim/transport/stall.h"

namespace venturi::nonblocking {

class WatchedCall : public QueuedCall {
 public:
  explicit WatchedCall(const Invocation& call)
      : described_{.collective = call.collective(),
                   .ranks = call.user.all_ranks(),
                   .form = Form::nonblocking} {}

  void note_wait(std::optional<int> peer) noexcept final {
    if (timer_.check_is_due() && timer_.expires()) {
      report_stall(described_, Awaited::start, job_rank(), peer);
    }
  }

 protected:
  /// A persistent call waits anew at each start.
  void end_wait() { timer_ = {}; }

 private:
  Call described_;
  StallTimer timer_;
};

}  // namespace venturi::nonblocking
