// The order of calls, with threads for ranks and without MPI.
#include "shim/progress/worker.h"

#include <algorithm>
#include <list>
#include <random>

#include "test/catch.h"

namespace venturi::nonblocking {
namespace {

/// What the ranks of one queue have said in each agreement.
struct Board {
  std::mutex mutex;
  std::deque<std::vector<Queue::Link::Values>> agreements;
};

class BoardLink final : public Queue::Link {
 public:
  BoardLink(Board& board, std::size_t ranks) : board_(board), ranks_(ranks) {}

  void begin(const Values& own) noexcept override {
    const std::lock_guard lock(board_.mutex);
    if (board_.agreements.size() == begun_) board_.agreements.emplace_back();
    board_.agreements[begun_++].push_back(own);
  }

  std::optional<Values> test() noexcept override {
    const std::lock_guard lock(board_.mutex);
    const std::vector<Values>& said = board_.agreements[begun_ - 1];
    if (said.size() < ranks_) return std::nullopt;
    Values largest = said.front();
    for (const Values& values : said) {
      std::ranges::transform(largest, values, largest.begin(), std::ranges::max);
    }
    return largest;
  }

 private:
  Board& board_;
  std::size_t ranks_;
  std::size_t begun_ = 0;
};

/// It ends only when all ranks with a part in it are running it at once.
class Rendezvous final : public QueuedCall {
 public:
  Rendezvous(Worker& worker, std::atomic<int>& missing) : worker_(worker), missing_(missing) {}

  bool ready() noexcept override { return ++polls_ > 2; }
  void run(Order /*order*/) noexcept override {
    --missing_;
    for (const auto since = Worker::Clock::now(); missing_ > 0;) worker_.pause(since);
    ++runs;
  }

  int runs = 0;

 private:
  Worker& worker_;
  std::atomic<int>& missing_;
  int polls_ = 0;
};

void wait_until_run(Worker& worker, const QueuedCall& operation) {
  while (!worker.has_run(operation)) worker.wait_for(operation, std::chrono::seconds(1));
}

constexpr int ranks = 4;
constexpr int queues = 6;
constexpr int calls = 25;

/// Queue q lacks rank q, if there is one.
bool is_member(int rank, int queue) { return rank != queue; }
bool has_part(int rank, int queue, int call) {
  return is_member(rank, queue) && (queue % 2 == 0 || (call % 3 != 0 && (call + rank) % 4 != 0));
}

struct Calls {
  std::array<Board, queues> boards;
  std::array<std::array<std::atomic<int>, calls>, queues> missing{};
};

/// Returns whether each of this rank's operations has run once.
bool play_rank(int rank, unsigned seed, Calls& all) {
  Worker worker(rank, ranks);
  if (!worker.start()) return false;
  std::vector<std::shared_ptr<Queue>> own;
  std::vector<int> order;
  for (int queue = 0; queue < queues; ++queue) {
    own.push_back(std::make_shared<Queue>(
        std::make_shared<BoardLink>(all.boards.at(queue), queue < ranks ? ranks - 1 : ranks)));
    if (is_member(rank, queue)) order.insert(order.end(), calls, queue);
  }
  std::shuffle(order.begin(), order.end(), std::mt19937(seed * ranks + unsigned(rank)));

  std::array<int, queues> started{};
  std::vector<std::shared_ptr<Rendezvous>> operations;
  for (const int queue : order) {
    const int call = started.at(queue)++;
    std::shared_ptr<Rendezvous> operation;
    if (has_part(rank, queue, call)) {
      operation = operations.emplace_back(
          std::make_shared<Rendezvous>(worker, all.missing.at(queue).at(call)));
    }
    worker.submit(own[queue], operation);
  }
  return std::ranges::all_of(operations, [&](const auto& operation) {
    wait_until_run(worker, *operation);
    return operation->runs == 1;
  });
}

TEST_CASE("Calls that ranks start in any order all run, each on all its ranks at once") {
  for (unsigned seed = 0; seed < 5; ++seed) {
    Calls all;
    for (int i = 0; i < ranks * queues * calls; ++i) {
      const int queue = i / ranks % queues;
      const int call = i / ranks / queues;
      all.missing.at(queue).at(call) += has_part(i % ranks, queue, call) ? 1 : 0;
    }
    std::atomic<int> content = 0;
    {
      std::list<std::jthread> threads;
      for (int rank = 0; rank < ranks; ++rank) {
        threads.emplace_back([&, rank] { content += play_rank(rank, seed, all) ? 1 : 0; });
      }
    }
    REQUIRE(content == ranks);
  }
}

TEST_CASE("A call that a rank has not started holds up no other queue") {
  std::array<Board, 2> boards;
  std::array<std::atomic<int>, 2> missing{1, 1};
  Worker worker(0, 2);
  REQUIRE(worker.start());
  const auto stuck = std::make_shared<Rendezvous>(worker, missing[0]);
  const auto free = std::make_shared<Rendezvous>(worker, missing[1]);
  worker.submit(std::make_shared<Queue>(std::make_shared<BoardLink>(boards[0], 2)), stuck);
  worker.submit(std::make_shared<Queue>(std::make_shared<BoardLink>(boards[1], 1)), free);
  wait_until_run(worker, *free);
  CHECK_FALSE(worker.has_run(*stuck));

  Worker late(1, 2);
  REQUIRE(late.start());
  late.submit(std::make_shared<Queue>(std::make_shared<BoardLink>(boards[0], 2)), nullptr);
  wait_until_run(worker, *stuck);
  REQUIRE(stuck->runs == 1);
}

TEST_CASE("A thread that waits for a call runs it, if the worker has not taken it up") {
  std::array<Board, 2> boards;
  std::array<std::atomic<int>, 2> missing{1, 1};
  // Its thread is not started.
  Worker worker(0, 2);
  const auto left = std::make_shared<Rendezvous>(worker, missing[0]);
  const auto awaited = std::make_shared<Rendezvous>(worker, missing[1]);
  worker.submit(std::make_shared<Queue>(std::make_shared<BoardLink>(boards[0], 2)), left);
  worker.submit(std::make_shared<Queue>(std::make_shared<BoardLink>(boards[1], 1)), awaited);
  wait_until_run(worker, *awaited);
  REQUIRE((awaited->runs == 1 && worker.is_busy() && !Worker::runs_here()));

  // The worker goes on with what that thread has left.
  Worker late(1, 2);
  REQUIRE((worker.start() && late.start()));
  late.submit(std::make_shared<Queue>(std::make_shared<BoardLink>(boards[0], 2)), nullptr);
  while (!worker.has_run(*left)) worker.give_way();
  REQUIRE(left->runs == 1);
}

}  // namespace
}  // namespace venturi::nonblocking
