// The one lock of sends, receives and their requests.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

namespace venturi {

/// Never held across an MPI call that may wait for another thread. It is recursive because MPI
/// may call an error handler or an I/O library, which may then call us.
class MessageLock {
 public:
  MessageLock() {
    if (mutex_.try_lock()) return;
    ++waiting_;
    mutex_.lock();
    --waiting_;
  }
  ~MessageLock() { mutex_.unlock(); }
  MessageLock(const MessageLock&) = delete;
  MessageLock& operator=(const MessageLock&) = delete;

  /// For a loop that takes the lock again and again, which would keep other threads from it.
  static void let_others_in() {
    if (waiting_.load(std::memory_order_relaxed) > 0) std::this_thread::yield();
  }

 private:
  static inline std::recursive_mutex mutex_;
  static inline std::atomic<int> waiting_;
};

}  // namespace venturi
