// The thread that runs a process's nonblocking calls, one at a time and so in fixed memory.
//
// Ranks may start calls on different communicators in any order, so they first agree on one. A call
// takes two agreements. The first ends when all its ranks have started it. In the second each
// proposes a time from its logical clock, and the latest counts (Skeen's total order). A rank runs
// a call once no other that it has proposed a time for can come earlier. The earliest call is thus
// under way on all its ranks, and one that some rank has not started holds up no other queue.
//
// A thread that waits for a call does the worker's job meanwhile, unless the worker is at it
// already. That saves two switches between threads, which take as long as a short call does.
//
// There is no MPI in here.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace venturi::nonblocking {

/// What the ranks of a call have agreed on when it runs.
struct Order {
  /// No other call of the job has it.
  std::int64_t time = 0;
  bool sizes_agree = true;
};

/// One rank's part in a call. It may be submitted again when it has run.
class QueuedCall {
 public:
  virtual ~QueuedCall() = default;

  /// Never waits. Once true, it stays so until the call has run.
  virtual bool ready() noexcept = 0;
  /// It should be the same on all ranks with a part.
  [[nodiscard]] virtual std::int64_t size() const noexcept { return 0; }
  /// Waits only for the other ranks' `run`, and only through `Worker::pause`.
  virtual void run(Order order) noexcept = 0;
  /// Called on each poll that has not brought it nearer to its run.
  virtual void note_wait(std::optional<int> /*peer*/) noexcept {}

 private:
  friend class Worker;
  int unfinished_ = 0;
};

/// Calls that their ranks all start in the same order.
class Queue {
 public:
  /// Reaches one agreement at a time among those ranks, on the maximum of each value. It never
  /// waits.
  class Link {
   public:
    using Values = std::array<std::int64_t, 3>;

    virtual ~Link() = default;

    virtual void begin(const Values& own) noexcept = 0;
    virtual std::optional<Values> test() noexcept = 0;
    /// The job's rank that it has yet to hear from, if it can tell.
    [[nodiscard]] virtual std::optional<int> awaited() const noexcept { return std::nullopt; }
  };

  explicit Queue(std::shared_ptr<Link> link) : link_(std::move(link)) {}

 private:
  friend class Worker;
  enum class Stage : std::uint8_t { idle, meeting, proposed, ordered };

  struct Entry {
    std::int64_t number = 0;
    std::shared_ptr<QueuedCall> call;
  };

  std::shared_ptr<Link> link_;

  // Under the worker's mutex. Calls in which this rank has no part are only counted.
  std::int64_t started_ = 0;
  std::deque<Entry> entries_;
  bool enlisted_ = false;

  std::int64_t finished_ = 0;
  Stage stage_ = Stage::idle;
  /// The call that is being ordered.
  Entry current_;
  Order order_;
};

class Worker {
 public:
  using Clock = std::chrono::steady_clock;

  /// `rank` is unique among the job's `ranks`.
  Worker(int rank, int ranks) : rank_(rank), ranks_(ranks) {}
  ~Worker() { stop(); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// False if the system gives no thread.
  [[nodiscard]] bool start();

  /// `call` is null for a call in which other ranks may have a part, and this one has none.
  void submit(const std::shared_ptr<Queue>& queue, std::shared_ptr<QueuedCall> call);

  /// Null unless the process has a worker that takes calls.
  [[nodiscard]] static Worker* of_process() { return of_process_.load(std::memory_order_acquire); }
  static void set_of_process(Worker* worker) { of_process_ = worker; }

  [[nodiscard]] static bool is_this_thread() { return is_this_thread_; }
  /// Also true for a thread that stands in for it.
  [[nodiscard]] static bool runs_here() { return runs_here_; }
  [[nodiscard]] bool is_busy() const { return busy_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool has_run(const QueuedCall& call);
  /// Meanwhile the queues are polled without rest. A call that this thread has begun to run may
  /// keep it for longer than `at_most`.
  void wait_for(const QueuedCall& call, Clock::duration at_most);
  void wait_for_any(Clock::duration at_most);
  /// For a thread that polls: lets the worker have its core.
  void give_way();

  /// For a running call that has found nothing to do `since` then.
  void pause(Clock::time_point since);

  /// Finishes all calls and ends the thread for good.
  void stop();

 private:
  void serve();
  using IsOver = std::function<bool()>;

  void wait(std::unique_lock<std::mutex>& lock, const IsOver& is_over, Clock::duration at_most);
  [[nodiscard]] bool has_work_to_take() const;
  void work(std::unique_lock<std::mutex>& lock, const IsOver& is_over);
  bool advance_agreements();
  bool advance(Queue& queue);
  void note_wait(const Queue& queue);
  bool begin_meeting(Queue& queue);
  void end_meeting(Queue& queue, std::int64_t result);
  bool run_earliest();
  void rest(Clock::duration idle);
  [[nodiscard]] Queue::Entry first_entry(const Queue& queue, std::int64_t& started);

  static inline std::atomic<Worker*> of_process_;
  static inline thread_local bool is_this_thread_ = false;
  static inline thread_local bool runs_here_ = false;

  int rank_;
  int ranks_;

  /// Never held while a call or an agreement is called, or destroyed.
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::condition_variable has_finished_;
  std::vector<std::shared_ptr<Queue>> arrivals_;
  std::atomic<int> waiters_ = 0;
  std::atomic<bool> busy_ = false;
  bool stopped_ = false;
  /// Some thread is running the queues.
  bool working_ = false;
  std::uint64_t runs_ = 0;
  Clock::time_point last_submit_;
  /// The program has just waited for a call as soon as it had started it.
  bool expects_wait_ = false;
  /// The thread sleeps only briefly. `submit` does not wake it, since the caller will probably wait
  /// and run the call itself.
  std::atomic<bool> dozing_ = false;
  std::thread thread_;

  // Only for the thread that is working.
  std::vector<std::shared_ptr<Queue>> queues_;
  std::int64_t clock_ = 0;
};

}  // namespace venturi::nonblocking
