#include "shim/journal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "compress/float_environment.h"
#include "config/text.h"
#include "shim/errors.h"
#include "shim/link/handshake.h"
#include "shim/log.h"
#include "shim/report/publish.h"

namespace venturi {
namespace {

std::string trace_line(const CallRecord& record, const Policy& policy) {
  std::string line =
      fmt::format("[{}] {} {} bytes", job_rank(), name(record.call.collective), record.call.bytes);
  if (record.rule != Decision::no_rule) {
    line += fmt::format(", rule \"{}\"", printable(policy.rules.at(record.rule).name));
  }
  if (record.reason != Reason::accelerated) {
    return line + fmt::format(": native ({})", name(record.reason));
  }
  line += fmt::format(": accelerated, {}, {}", name(record.algorithm), name(record.codec));
  if (record.bound.absolute > 0) line += fmt::format(", abs_error {}", record.bound.absolute);
  if (record.bound.relative > 0) line += fmt::format(", rel_error {}", record.bound.relative);
  if (!record.bound.allows_loss()) line += ", lossless";
  return line + fmt::format(", sent {} bytes as {}", record.raw_bytes, record.wire_bytes);
}

std::string mpi_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> text{};
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  std::string first(text.data(), std::strcspn(text.data(), "\n,"));
  std::replace(first.begin(), first.end(), '\t', ' ');
  return first;
}

bool was_spawned() {
  MPI_Comm parent = MPI_COMM_NULL;
  PMPI_Comm_get_parent(&parent);
  return parent != MPI_COMM_NULL;
}

}  // namespace

Journal::Journal(Settings settings, bool has_world, int ranks)
    : settings_(std::move(settings)), has_world_(has_world), ranks_(ranks) {
  std::string& path = settings_.report_path;
  // Observing or verifying is of no use unless something is said of it.
  const bool inspecting = settings_.mode == Mode::observe || settings_.mode == Mode::verify;
  if (inspecting && path.empty()) settings_.log = std::max(settings_.log, LogLevel::info);
  if (path.empty() && settings_.log == LogLevel::warn) return;

  ledger_ = std::make_unique<Ledger>();
  if (settings_.mode == Mode::observe) workspace_ = std::make_unique<Workspace>();
  if (!path.empty() && job_rank() == 0) {
    if (has_world && was_spawned()) path += fmt::format(".spawned-{}", getpid());
    problem_said_ = report_path_problem(path);
    if (!problem_said_.empty()) say(problem_said_);
  }
  publish_at_end();
}

void Journal::publish_at_end() {
  if (!has_world_) {
    static Journal* const journal = this;
    static const pid_t owner = getpid();
    static_cast<void>(std::atexit([] {
      if (getpid() == owner) journal->publish();
    }));
    return;
  }
  // MPI_Finalize deletes these first, whichever binding or profiler it is called through.
  const auto on_delete = [](MPI_Comm, int, void* journal, void*) {
    static_cast<Journal*>(journal)->publish();
    return static_cast<int>(MPI_SUCCESS);
  };
  int key = MPI_KEYVAL_INVALID;
  check_raised(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr));
  check_raised(PMPI_Comm_set_attr(MPI_COMM_SELF, key, this));
  PMPI_Comm_free_keyval(&key);
}

void Journal::note_handshake(int ranks, bool all_counting) {
  if (ranks == ranks_) others_ = all_counting ? Others::all_count : Others::some_do_not;
}

void Journal::record(const CallRecord& record, const Policy& policy, Element element,
                     ConstBytes sample) {
  const FloatEnvironment standard;
  if (settings_.log == LogLevel::trace) say(trace_line(record, policy));
  if (!counting()) return;
  const std::lock_guard lock(mutex_);
  if (workspace_) {
    ledger_->observe(record, element, sample, *workspace_);
  } else {
    ledger_->record(record);
  }
}

void Journal::learn(const Lesson& lesson) {
  if (!counting()) return;
  const std::lock_guard lock(mutex_);
  ledger_->learn(lesson);
}

bool Journal::merge_ledgers() {
  const auto merge = [](void* from, void* into, int* count, MPI_Datatype*) {
    for (int i = 0; i < *count; ++i)
      static_cast<Ledger*>(into)[i].merge(static_cast<Ledger*>(from)[i]);
  };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  check_raised(PMPI_Type_contiguous(sizeof(Ledger), MPI_BYTE, &type));
  check_raised(PMPI_Type_commit(&type));
  check_raised(PMPI_Op_create(merge, 1, &op));

  auto total = std::make_unique<Ledger>();
  MPI_Request request = MPI_REQUEST_NULL;
  check_raised(PMPI_Ireduce(ledger_.get(), total.get(), 1, type, op, 0, MPI_COMM_WORLD, &request));
  // Only a handshake among all ranks proves that they will all come.
  if (!wait_politely(request, std::chrono::seconds(30),
                     [&] { return others_ == Others::all_count; })) {
    [[maybe_unused]] const Ledger* still_in_use = total.release();
    return false;
  }
  ledger_ = std::move(total);
  PMPI_Op_free(&op);
  PMPI_Type_free(&type);
  return true;
}

void Journal::publish() noexcept {
  try {
    const FloatEnvironment standard;
    const auto wall_time = std::chrono::steady_clock::now() - start_;
    const bool merged = has_world_ && others_ != Others::some_do_not && merge_ledgers();
    if (job_rank() != 0) return;
    const Job job{program_invocation_short_name, mpi_name(), ranks_, merged ? ranks_ : 1,
                  wall_time};
    if (settings_.log != LogLevel::warn) write_lines(summary_table(job, settings_, *ledger_));
    if (!settings_.report_path.empty()) write_report(job, settings_, *ledger_);
  } catch (const std::exception& error) {
    if (error.what() != problem_said_) say(error.what());
  }
}

}  // namespace venturi
