#include "tools/bench/mpi/race.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <utility>

#include "algorithms/blocks.h"
#include "tools/bench/mpi/native_settings.h"
#include "tools/bench/mpi/workload.h"
#include "tools/bench/native_search.h"

namespace venturi::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int max_calls_per_sample = 1 << 20;
constexpr double surely_long_seconds = 0.1;
/// Learning is over when this many calls in a row were no trials, or at the limit.
constexpr int settled_calls = 2;
constexpr int max_warmup_calls = 200;
constexpr int min_rounds = 4;
constexpr std::size_t overlap_rounds = 9;
/// The library sets a communicator up once it has carried enough. These limits are well past that.
constexpr std::uint64_t max_set_up_bytes = 1 << 20;
constexpr int max_set_up_calls = 64;
constexpr std::uint64_t set_up_batch_bytes = 64 << 10;
constexpr std::size_t opening_bcast_bytes = 1 << 20;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Runner {
  Contender::Calls calls;
  Workload::Record record;
  std::vector<double> seconds;
  std::vector<double> exposed_seconds;
  /// What the library did during the samples of `seconds`.
  Traffic traffic;
  /// For tuned native MPI. Open MPI fixes a communicator's algorithms when it makes it.
  NativeSettings settings;
  std::unique_ptr<Communicator> own_communicator;
  /// On this rank MPI refused a setting, or a call returned an error.
  bool erred = false;
};

void add_growth(Traffic& sum, const Traffic& before, const Traffic& after) {
  for (const auto counter : {&Traffic::accelerated_calls, &Traffic::raw_bytes, &Traffic::wire_bytes,
                             &Traffic::received_bytes}) {
    sum.*counter += after.*counter - before.*counter;
  }
  if (after.accelerated_calls > before.accelerated_calls) sum.last_algorithm = after.last_algorithm;
}

class Race {
 public:
  Race(const Arena& arena, const Case& c, Workload& workload)
      : arena_(arena),
        workload_(workload),
        communicator_(arena.job, c),
        native_{bind(Contender::native(), c.form)},
        venturi_{bind(Contender::venturi(), c.form)},
        result_{.measured = c, .bytes = workload.bytes(), .rule_bytes = workload.call().bytes} {}

  Result run(const Policy& policy, const Timing& timing) {
    workload_.learn_expected(native_.calls, policy);
    result_.bound = workload_.bound();
    calibrate(timing.sample_seconds);
    enter_peer();
    if (arena_.tunes_native) result_.tuned_native = enter_tuned_native();
    set_up(decide(policy, workload_.call()).accelerated());
    result_.warmup_calls += warm_up(venturi_, timing.warmup);
    if (result_.measured.form == Form::nonblocking) {
      // Only timed: the policy may give the blocking form another bound.
      blocking_ = Runner{bind(Contender::venturi(), Form::blocking)};
      warm_up(*blocking_, timing.warmup);
    }
    take_turns(timing);
    count_traffic();
    if (blocking_) {
      result_.blocking_seconds = blocking_->seconds;
      measure_overlap();
    }

    result_.native = conclude(native_);
    result_.venturi = conclude(venturi_);
    if (peer_) result_.peer = conclude(*peer_);
    if (result_.tuned_native) conclude_tuned_native(*result_.tuned_native);
    result_.failure = result_.venturi.verdict.fault;
    if (!result_.native.verdict.fault.empty()) {
      result_.failure = "native MPI: " + result_.native.verdict.fault;
    }
    return result_;
  }

 private:
  Contender::Calls bind(const Contender& contender, Form form) {
    return workload_.bind(contender, communicator_, form, pause_);
  }

  /// The runner's settings hold for its own calls alone.
  double time_calls(Runner& runner, int calls) {
    const ScopedAssignments settings(runner.settings.assignments);
    const auto start = Clock::now();
    const int status = workload_.run(runner.calls, calls);
    const double seconds = seconds_since(start) - pause_.slept.count();
    runner.erred = runner.erred || status != MPI_SUCCESS || !settings.complete();
    return seconds;
  }

  /// The slowest rank's time for one call. Every contender gets the same treatment around it.
  double sample(Runner& runner, int calls) {
    workload_.reset();
    pause_.slept = {};
    PMPI_Barrier(MPI_COMM_WORLD);
    const double own_seconds = time_calls(runner, calls);
    // Also a barrier: ranks may share cores, so none may check while another is being timed.
    const double seconds = largest_of_all(own_seconds);
    workload_.inspect(runner.record);
    return seconds / calls;
  }

  void calibrate(double sample_seconds) {
    int& calls = result_.calls_per_sample;
    calls = result_.measured.back_to_back;
    // A stall makes calls look long, so a middling time must be seen twice to be believed.
    for (bool seen = false; calls < max_calls_per_sample;) {
      const double seconds = calls * sample(native_, calls);
      if (seconds < sample_seconds) {
        calls *= int(std::clamp(sample_seconds / seconds, 2.0, 16.0));
        seen = false;
      } else if (std::exchange(seen, true) || seconds > surely_long_seconds) {
        break;
      }
    }
  }

  /// A peer declines a case by returning an error.
  void enter_peer() {
    if (!arena_.peer) return;
    Runner peer{bind(*arena_.peer, result_.measured.form)};
    if (!peer.calls) return;
    workload_.reset();
    if (largest_of_all(double(workload_.run(peer.calls, 1) != MPI_SUCCESS)) > 0) return;
    workload_.inspect(peer.record);
    peer_ = std::move(peer);
  }

  Runner native_with(NativeSettings settings) {
    const Case& c = result_.measured;
    Runner runner{.settings = std::move(settings)};
    {
      const ScopedAssignments assigned(runner.settings.assignments);
      runner.own_communicator = std::make_unique<Communicator>(arena_.job, c);
    }
    PMPI_Comm_set_errhandler(runner.own_communicator->handle(), MPI_ERRORS_RETURN);
    runner.calls = workload_.bind(Contender::native(), *runner.own_communicator, c.form, pause_);
    return runner;
  }

  /// Whether it has been right on all ranks so far, without the help of the policy's bound.
  [[nodiscard]] bool is_exact(const Runner& runner) const {
    const Verdict verdict = workload_.conclude(runner.record);
    return largest_of_all(double(runner.erred)) == 0 && verdict.fault.empty() &&
           verdict.largest_error == 0;
  }

  TunedNative enter_tuned_native() {
    std::vector<Runner> entrants;
    entrants.push_back(native_with({}));
    for (NativeSettings& settings : native_candidates(result_.measured)) {
      entrants.push_back(native_with(std::move(settings)));
    }
    TunedNative search{.tried = int(entrants.size()) - 1};
    const std::size_t winner =
        fastest_entrant(entrants.size(), [&](std::size_t entrant) -> std::optional<double> {
          const int calls = result_.calls_per_sample;
          const double seconds = calls * sample(entrants[entrant], calls);
          if (is_exact(entrants[entrant])) return seconds;
          ++search.rejected;
          return std::nullopt;
        });
    if (winner != 0) tuned_native_ = std::move(entrants[winner]);
    return search;
  }

  void conclude_tuned_native(TunedNative& search) const {
    if (!tuned_native_) return;
    if (!is_exact(*tuned_native_)) {
      ++search.rejected;
      return;
    }
    search.environment = tuned_native_->settings.environment;
    search.winner = conclude(*tuned_native_);
  }

  /// Makes the first call and, if the policy wants the calls, more until Venturi takes them on.
  void set_up(bool wanted) {
    const Case& c = result_.measured;
    const std::uint64_t bytes = result_.rule_bytes;
    const bool awaited = wanted && bytes > 0 && !c.new_communicator && c.form != Form::send;
    if (awaited && is_rooted(c.collective) && is_routed_by_edge(c.collective)) {
      // These never make all ranks meet, so they may rely on another collective's set-up.
      std::vector<std::byte> zeros(opening_bcast_bytes);
      MPI_Bcast(zeros.data(), int(zeros.size()), MPI_BYTE, 0, communicator_.handle());
    }
    const auto taken_on = [&] {
      const Traffic traffic = arena_.control.traffic();
      return traffic.accelerated_calls + traffic.trials;
    };
    const std::uint64_t before = taken_on();
    result_.first_call_seconds = sample(venturi_, 1);
    int& calls = result_.warmup_calls;
    while (awaited &&
           (calls < max_set_up_calls || std::uint64_t(calls) * bytes < max_set_up_bytes) &&
           largest_of_all(double(taken_on() - before)) == 0) {
      const int batch = int(divide_up(set_up_batch_bytes, bytes));
      sample(venturi_, batch);
      calls += batch;
    }
  }

  /// Returns the number of calls that it made.
  int warm_up(Runner& runner, int samples) {
    // What is learnt about a communicator goes when it is freed.
    const int limit = result_.measured.new_communicator ? settled_calls : max_warmup_calls;
    int calls = 0;
    int quiet_calls = 0;
    for (int done = 0; samples < 0 ? quiet_calls < settled_calls && calls < limit : done < samples;
         ++done) {
      const std::uint64_t trials = arena_.control.traffic().trials;
      sample(runner, result_.calls_per_sample);
      calls += result_.calls_per_sample;
      const bool learning = largest_of_all(double(arena_.control.traffic().trials - trials)) > 0;
      quiet_calls = learning ? 0 : quiet_calls + result_.calls_per_sample;
    }
    return calls;
  }

  /// The rounds go through every order of the contenders, so that each is as often first, and as
  /// often follows each other one.
  void take_turns(const Timing& timing) {
    std::vector<Runner*> order{&native_, &venturi_};
    if (peer_) order.push_back(&*peer_);
    if (tuned_native_) order.push_back(&*tuned_native_);
    if (blocking_) order.push_back(&*blocking_);
    std::sort(order.begin(), order.end());
    const auto start = Clock::now();
    for (int rounds = 1;; ++rounds) {
      for (Runner* runner : order) {
        const Traffic before = arena_.control.traffic();
        runner->seconds.push_back(sample(*runner, result_.calls_per_sample));
        add_growth(runner->traffic, before, arena_.control.traffic());
      }
      const bool balanced = !std::next_permutation(order.begin(), order.end());
      const bool late = largest_of_all(seconds_since(start)) >= timing.seconds;
      if (timing.repetitions > 0 ? rounds == timing.repetitions
                                 : late && balanced && rounds >= min_rounds) {
        return;
      }
    }
  }

  /// Each contender sleeps for as long as its own call takes.
  void measure_overlap() {
    for (std::size_t round = 0; round < std::min(native_.seconds.size(), overlap_rounds); ++round) {
      for (Runner* runner : {&native_, &venturi_}) {
        pause_.length = std::chrono::duration<double>(median(runner->seconds));
        runner->exposed_seconds.push_back(sample(*runner, result_.calls_per_sample));
      }
    }
    pause_ = {};
  }

  void count_traffic() {
    const auto traffic = arena_.job.collect(venturi_.traffic);
    std::uint64_t calls = 0;
    Wire total;
    std::map<std::size_t, std::pair<double, double>> links;
    for (std::size_t rank = 0; rank < traffic.size(); ++rank) {
      const Traffic& own = traffic[rank];
      if (own.accelerated_calls > calls) {
        calls = own.accelerated_calls;
        result_.algorithm = own.last_algorithm;
      }
      total.raw += double(own.raw_bytes);
      total.encoded += double(own.wire_bytes);
      auto& [out, in] =
          links[arena_.job.nodes() > 1 ? std::size_t(arena_.job.leaders()[rank]) : rank];
      out += double(own.wire_bytes);
      in += double(own.received_bytes);
      total.busiest_link = std::max({total.busiest_link, out, in});
    }
    const auto accelerated = double(calls);
    result_.accelerated_share =
        accelerated / double(venturi_.seconds.size()) / result_.calls_per_sample;
    // The median is that of the path that most calls took.
    if (result_.accelerated_share < 0.5) {
      result_.algorithm = Algorithm::native;
      return;
    }
    result_.wire = {total.raw / accelerated, total.encoded / accelerated,
                    total.busiest_link / accelerated};
  }

  [[nodiscard]] Showing conclude(const Runner& runner) const {
    return {runner.seconds, workload_.conclude(runner.record), runner.exposed_seconds};
  }

  const Arena& arena_;
  Workload& workload_;
  Communicator communicator_;
  Pause pause_;
  Runner native_;
  Runner venturi_;
  std::optional<Runner> peer_;
  std::optional<Runner> tuned_native_;
  std::optional<Runner> blocking_;
  Result result_;
};

}  // namespace

Result race(const Arena& arena, const Policy& policy, const Case& c, const Timing& timing) {
  std::optional<Workload> workload;
  try {
    arena.job.together([&] { workload.emplace(arena.job, c, arena.seed); });
  } catch (const std::runtime_error& error) {
    return {.measured = c, .failure = error.what()};
  }
  return Race(arena, c, workload.value()).run(policy, timing);
}

}  // namespace venturi::bench
