// Turns a job's ledger into its JSON report and its table for stderr.
#pragma once

#include <chrono>
#include <string>

#include "config/settings.h"
#include "shim/report/ledger.h"

namespace venturi {

struct Job {
  std::string program;
  std::string mpi;
  int ranks = 1;
  /// How many of them the ledger covers.
  int ranks_counted = 1;
  std::chrono::nanoseconds wall_time{};
};

/// Why a report could not be written at `path`; empty if it could. Changes nothing there.
std::string report_path_problem(const std::string& path);

/// Writes `settings.report_path` atomically. Throws std::exception with a message for the user.
void write_report(const Job& job, const Settings& settings, const Ledger& ledger);

/// The short table of VENTURI_LOG=info; each line starts with "venturi: ".
std::string summary_table(const Job& job, const Settings& settings, const Ledger& ledger);

}  // namespace venturi
