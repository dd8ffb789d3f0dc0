#include "shim/transport/stall.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "algorithms/engine/signals_blocked.h"
#include "shim/log.h"

namespace venturi {
namespace {

std::atomic<std::chrono::milliseconds> stall_time{std::chrono::minutes(1)};

struct Watched {
  std::mutex mutex;
  std::condition_variable time_changed;
  /// Those that have not been reported.
  std::vector<const NativeWait*> waits;
  bool has_thread = false;
};

// Never destroyed, since the thread runs until the process ends.
Watched& watched() {
  static Watched& instance = *new Watched;
  return instance;
}

std::string mpi_name(const Call& call) {
  std::string text = name(call);
  text.front() = static_cast<char>(text.front() - 'a' + 'A');
  return "MPI_" + text;
}

std::string_view likely_cause(Awaited awaited) {
  switch (awaited) {
    case Awaited::data:
      return "that rank is late, is in another call, or passed another count, root or op";
    case Awaited::agreement:
      return "some rank is late, is in another call, or passed another count or root";
    case Awaited::set_up:
      return "some rank is late, is in another call, or passed a smaller count";
    case Awaited::start:
      return "some rank has not started this call, or started it with a smaller count";
  }
  return {};
}

}  // namespace

void set_stall_time(std::chrono::milliseconds time) {
  const std::lock_guard lock(watched().mutex);
  stall_time = time;
  watched().time_changed.notify_one();
}

void report_stall(const Call& call, Awaited awaited, int rank, std::optional<int> peer) noexcept
    try {
  say(fmt::format(
      "rank {} has made no progress for {} s in {} on a communicator of {} ranks, and goes on "
      "waiting for {}; probably {}",
      rank, std::chrono::ceil<std::chrono::seconds>(stall_time.load()).count(), mpi_name(call),
      call.ranks, peer ? fmt::format("rank {} of MPI_COMM_WORLD", *peer) : "any of the others",
      likely_cause(awaited)));
} catch (const std::bad_alloc&) {
  write_lines("venturi: a call has long made no progress, and goes on waiting\n");
}

bool StallTimer::expires() {
  if (expired_) return false;
  const auto now = std::chrono::steady_clock::now();
  if (!since_) since_ = now;
  expired_ = now - *since_ >= stall_time.load();
  return expired_;
}

NativeWait::NativeWait(const Call& call, Awaited awaited, int rank)
    : call_(call), awaited_(awaited), rank_(rank) {
  const std::lock_guard lock(watched().mutex);
  try {
    if (!watched().has_thread) {
      const SignalsBlocked blocked;
      std::thread(watch_all).detach();
      watched().has_thread = true;
    }
    watched().waits.push_back(this);
  } catch (const std::exception&) {
    // The call works without being watched.
  }
}

NativeWait::~NativeWait() {
  const std::lock_guard lock(watched().mutex);
  std::erase(watched().waits, this);
}

void NativeWait::watch_all() {
  std::unique_lock lock(watched().mutex);
  while (true) {
    const auto now = std::chrono::steady_clock::now();
    const auto limit = stall_time.load();
    // A wait that begins later is not due before this, so it need not wake the thread.
    auto next = now + limit;
    std::erase_if(watched().waits, [&](const NativeWait* wait) {
      const bool stalled = now - wait->since_ >= limit;
      if (stalled) report_stall(wait->call_, wait->awaited_, wait->rank_, std::nullopt);
      if (!stalled) next = std::min(next, wait->since_ + limit);
      return stalled;
    });
    watched().time_changed.wait_until(lock, next);
  }
}

}  // namespace venturi
