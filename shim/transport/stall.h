// One line on stderr about a call that has long made no progress. The call goes on waiting.
#pragma once

#include <chrono>
#include <optional>

#include "config/decide.h"

namespace venturi {

/// A minute, unless a test sets it.
void set_stall_time(std::chrono::milliseconds time);

/// What a call waits for, which tells the likely cause.
enum class Awaited : std::uint8_t { data, agreement, set_up, start };

/// The ranks are those of MPI_COMM_WORLD. Inside a native collective the `peer` is unknown.
void report_stall(const Call& call, Awaited awaited, int rank, std::optional<int> peer) noexcept;

/// Times one wait in a polling loop. A short wait never reads the clock.
class StallTimer {
 public:
  /// Counts a poll that found nothing. True for every so many, on which the loop may do more.
  [[nodiscard]] bool check_is_due() { return ++polls_ % 64 == 0; }
  /// True once, when the stall time has passed since this was first asked.
  [[nodiscard]] bool expires();

 private:
  unsigned polls_ = 0;
  bool expired_ = false;
  std::optional<std::chrono::steady_clock::time_point> since_;
};

/// Times a blocking native collective of ours while it lives. That cannot be polled, so the first
/// one starts a thread, which wakes once in a stall time and calls no MPI.
class NativeWait {
 public:
  NativeWait(const Call& call, Awaited awaited, int rank);
  ~NativeWait();
  NativeWait(const NativeWait&) = delete;
  NativeWait& operator=(const NativeWait&) = delete;

 private:
  [[noreturn]] static void watch_all();

  Call call_;
  Awaited awaited_;
  int rank_;
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
};

}  // namespace venturi
