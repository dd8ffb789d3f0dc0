#include "shim/runtime/recorder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "compress/float_environment.h"
#include "config/report/publish.h"
#include "config/text.h"
#include "shim/errors.h"
#include "shim/implementation.h"
#include "shim/log.h"
#include "shim/runtime/speeds.h"
#include "shim/sites/site_observer.h"

namespace venturi {
namespace {

std::string trace_line(const CallRecord& record, const Policy& policy) {
  std::string line =
      fmt::format("[{}] {} {} bytes", job_rank(), name(record.call), record.call.bytes);
  if (record.rule != Decision::no_rule) {
    line += fmt::format(", rule \"{}\"", printable(policy.rules.at(record.rule).name));
  }
  if (record.reason != Reason::accelerated) {
    return line + fmt::format(": native ({})", name(record.reason));
  }
  line += fmt::format(": accelerated, {}, {}", name(record.algorithm), name(record.codec));
  line += ", " + bound_text(record.bound);
  return line +
         fmt::format(", sent {} bytes as {}", record.tally.raw_bytes, record.tally.wire_bytes);
}

CallRecord record_of(const Recorder::Entry& entry) {
  const Outcome& outcome = entry.outcome;
  return {.call = entry.call,
          .reason = entry.reason,
          .rule = entry.rule,
          .algorithm = outcome.algorithm,
          .codec = outcome.codec,
          .bound = outcome.bound,
          .tally = outcome.tally,
          .largest_error = outcome.largest_error};
}

std::string mpi_name() {
  const std::string version = library_version();
  std::string first = version.substr(0, version.find_first_of("\n,"));
  std::replace(first.begin(), first.end(), '\t', ' ');
  return first;
}

bool was_spawned() {
  MPI_Comm parent = MPI_COMM_NULL;
  PMPI_Comm_get_parent(&parent);
  return parent != MPI_COMM_NULL;
}

}  // namespace

bool wants_totals(const Settings& settings) {
  return !settings.report_path.empty() || settings.log != LogLevel::warn ||
         settings.mode == Mode::observe || settings.mode == Mode::verify;
}

Recorder::Recorder(Settings settings, MPI_Comm job, Clock::time_point start)
    : settings_(std::move(settings)), job_(job), start_(start), counted_until_(start) {
  // Only rank 0 publishes, so all ranks count if it wants them to.
  std::array<int, 2> wishes{wants_totals(settings_) && settings_.mode != Mode::off ? 1 : 0,
                            settings_.report_path.empty() ? 0 : 1};
  check(PMPI_Bcast(wishes.data(), wishes.size(), MPI_INT, 0, job));
  const auto [counts, reports] = wishes;
  if (counts == 0) return;
  statistics_ = std::make_unique<Statistics>();
  if (settings_.mode == Mode::observe) workspace_ = std::make_unique<Workspace>();
  if (settings_.mode == Mode::observe && reports != 0) sites_ = std::make_unique<SiteObserver>();
  std::string& path = settings_.report_path;
  if (path.empty() || job_rank() != 0) return;
  if (was_spawned()) path += fmt::format(".spawned-{}", getpid());
  problem_said_ = report_path_problem(path);
  if (!problem_said_.empty()) say(problem_said_);
}

Recorder::~Recorder() = default;

void Recorder::record(Entry entry, Clock::time_point start, const Policy& policy,
                      const UserBuffer& observed) {
  if (entry.reason == Reason::accelerated) count_traffic(entry.outcome);
  if (!recording()) return;
  if (entry.reason == Reason::small) {
    if (const Decision decision = decide(policy, entry.call); !decision.accelerated()) {
      entry.reason = decision.reason;
      entry.rule = decision.rule;
    }
  }
  CallRecord record = record_of(entry);
  std::vector<std::byte> room;
  const ConstBytes sample = observed.sample(room);
  const FloatEnvironment standard;
  // A program may poll millions of times.
  if (settings_.log == LogLevel::trace && record.call.form != Form::other) {
    say(trace_line(record, policy));
  }
  if (!statistics_) return;
  std::unique_lock lock(mutex_);
  // Where threads' calls overlap, each moment counts once.
  const Clock::time_point now = Clock::now();
  record.time = now - std::max(start, std::exchange(counted_until_, now));
  if (workspace_) {
    statistics_->observe(record, observed.element(), sample, *workspace_, observed.is_untyped());
  } else {
    statistics_->record(record);
  }
  lock.unlock();
  if (!sites_) return;
  if (record.reason != Reason::observing) return sites_->sample_time(record);
  sites_->observe(entry.callers ? *entry.callers : sites_->callers(), record,
                  {observed.element(), observed.is_untyped(), observed.size(), sample});
}

std::shared_ptr<const CallStack> Recorder::callers_for(Reason reason) {
  if (!sites_ || reason != Reason::observing) return nullptr;
  return std::make_shared<const CallStack>(sites_->callers());
}

void Recorder::count_traffic(const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  ++traffic_.accelerated_calls;
  traffic_.raw_bytes += outcome.tally.raw_bytes;
  traffic_.wire_bytes += outcome.tally.wire_bytes;
  traffic_.received_bytes += outcome.tally.received_bytes;
  traffic_.shared_bytes += outcome.tally.shared_bytes;
  traffic_.last_algorithm = outcome.algorithm;
}

void Recorder::record_trial(const std::optional<RaceResult>& result) {
  const std::lock_guard lock(mutex_);
  ++traffic_.trials;
  if (statistics_ && result) statistics_->learn(*result);
}

Traffic Recorder::traffic() {
  const std::lock_guard lock(mutex_);
  return traffic_;
}

/// Collective. Only rank 0 gets the result.
WaitingReport Recorder::compare_waiting() const {
  std::chrono::nanoseconds time = statistics_->rows().rest().time;
  statistics_->rows().for_each([&](const RowKey&, const Counters& row) { time += row.time; });
  const double seconds = std::chrono::duration<double>(time).count();
  struct OnRank {
    double seconds;
    int rank;
  };
  const std::array<OnRank, 2> own{{{-seconds, job_rank()}, {seconds, job_rank()}}};
  std::array<OnRank, 2> extremes{};
  double sum = 0;
  int ranks = 1;
  check(PMPI_Reduce(own.data(), extremes.data(), own.size(), MPI_DOUBLE_INT, MPI_MAXLOC, 0, job_));
  check(PMPI_Reduce(&seconds, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, job_));
  check(PMPI_Comm_size(job_, &ranks));
  const auto [least, most] = extremes;
  return {-least.seconds, sum / ranks, most.seconds, least.rank, most.rank};
}

void Recorder::merge_at_rank_0() {
  const auto merge = [](void* from, void* into, int* count, MPI_Datatype*) {
    for (int i = 0; i < *count; ++i)
      static_cast<Statistics*>(into)[i].merge(static_cast<Statistics*>(from)[i]);
  };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  check_raised(PMPI_Type_contiguous(sizeof(Statistics), MPI_BYTE, &type));
  check_raised(PMPI_Type_commit(&type));
  check_raised(PMPI_Op_create(merge, 1, &op));
  auto total = std::make_unique<Statistics>();
  check(PMPI_Reduce(statistics_.get(), total.get(), 1, type, op, 0, job_));
  statistics_ = std::move(total);
  PMPI_Op_free(&op);
  PMPI_Type_free(&type);
}

void Recorder::publish(const NodeMap& nodes,
                       std::vector<std::vector<RuleSiteReport>> rule_sites) noexcept {
  if (!statistics_) return;
  try {
    const FloatEnvironment standard;
    const WaitingReport waiting = compare_waiting();
    merge_at_rank_0();
    // Taken after the merge, when every rank's calls are over.
    const auto wall_time = Clock::now() - start_;
    const MachineReport machine =
        workspace_ ? measure_machine(job_, nodes, *workspace_) : MachineReport();
    const SiteStatistics* const sites = sites_ ? &sites_->merge_at_rank_0(job_) : nullptr;
    if (job_rank() != 0) return;
    int ranks = 0;
    check(PMPI_Comm_size(job_, &ranks));
    const RunSummary run{this_program().name(),
                         mpi_name(),
                         ranks,
                         ranks,
                         wall_time,
                         machine,
                         waiting,
                         std::move(rule_sites),
                         sites,
                         this_program().command};
    // Observing or verifying is of no use unless something is said of it.
    if (settings_.log != LogLevel::warn || settings_.report_path.empty()) {
      write_lines(summary_table(run, settings_, *statistics_));
    }
    if (!settings_.report_path.empty()) write_report(run, settings_, *statistics_);
  } catch (const std::exception& error) {
    if (error.what() != problem_said_) say(error.what());
  }
}

}  // namespace venturi
