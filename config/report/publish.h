// Turns a job's statistics into its JSON report and its table for stderr.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "config/report/report.h"
#include "config/report/site_statistics.h"
#include "config/report/statistics.h"
#include "config/settings.h"

namespace venturi {

struct RunSummary {
  std::string program;
  std::string mpi;
  int ranks = 1;
  /// How many of them the statistics cover.
  int ranks_counted = 1;
  std::chrono::nanoseconds wall_time{};
  MachineReport machine;
  WaitingReport waiting;
  /// For each rule, if they were counted.
  std::vector<std::vector<RuleSiteReport>> rule_sites;
  /// Null unless the run was observed.
  const SiteStatistics* sites = nullptr;
  std::string command;
};

/// Printable, and cut short if it is long.
std::string name_in_report(const Rule& rule);

Report make_report(const RunSummary& job, const Settings& settings, const Statistics& statistics);

/// Why a report could not be written at `path`, as a whole message; empty if it could. Changes
/// nothing there. Of files that hold something, only an earlier report is replaced.
std::string report_path_problem(const std::string& path);

/// Writes `settings.report_path` atomically. Throws std::exception with a message for the user.
void write_report(const RunSummary& job, const Settings& settings, const Statistics& statistics);

/// The short table of VENTURI_LOG=info; each line starts with "venturi: ".
std::string summary_table(const RunSummary& job, const Settings& settings,
                          const Statistics& statistics);

}  // namespace venturi
