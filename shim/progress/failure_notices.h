// A rank whose call has failed tells the others. They would otherwise wait for its messages for
// ever, and since the worker runs one call at a time, so would their calls on all communicators.
#pragma once

#include <deque>
#include <set>

#include "shim/comm/members.h"

namespace venturi::nonblocking {

/// Only for the worker. A call is named by its time in the job's order of calls.
class FailureNotices {
 public:
  /// On the job's private communicator.
  explicit FailureNotices(MPI_Comm comm) : comm_(comm) {}

  void begin_call(std::int64_t time);
  /// These two are about the call that was begun last.
  void announce(const Members& members) noexcept;
  void throw_if_failed_elsewhere();
  [[nodiscard]] bool has_failed_elsewhere() const { return failed_.contains(running_); }

  /// For a thread of the program: only lets MPI move its messages.
  void make_progress() const;
  /// When the worker has ended.
  void close();

 private:
  bool receive();

  MPI_Comm comm_;
  std::int64_t running_ = 0;
  std::set<std::int64_t> failed_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::int64_t received_ = 0;
  /// Nobody waits for these sends.
  std::deque<std::int64_t> sent_;
};

}  // namespace venturi::nonblocking
