// A job's report, member for member as its JSON file has it. docs/reports.md defines each.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace venturi {

inline constexpr int report_version = 1;

struct RatioAtBound {
  double bound = 0;
  double ratio = 1;
};

struct SampleReport {
  /// Zero if nothing was sampled, and then the rest means nothing.
  std::uint64_t count = 0;
  double floating_share = 0;
  double lowest_value = 0;
  double highest_value = 0;
  double lossless_ratio = 1;
  /// From the tightest bound. Tighter ones than the first gain nothing over lossless coding, and
  /// looser ones than the last no more than it.
  std::vector<RatioAtBound> abs_error;
  std::vector<RatioAtBound> rel_error;
  std::vector<RatioAtBound> range_error;
};

struct RowReport {
  std::string collective;
  std::string communicator;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;
  std::string rule;
  std::string reason;
  std::string algorithm;
  std::vector<std::string> codecs;
  int ranks = 0;
  int nodes = 0;
  std::uint64_t calls = 0;
  std::uint64_t rank_calls = 0;
  double mean_bytes = 0;
  double seconds = 0;
  double slowest_seconds = 0;
  double unhindered_call_seconds = 0;
  double codec_seconds = 0;
  std::uint64_t raw_bytes = 0;
  std::uint64_t wire_bytes = 0;
  std::uint64_t shared_chunks = 0;
  std::uint64_t missed_chunks = 0;
  double abs_error = 0;
  double rel_error = 0;
  double range_error = 0;
  double largest_error = 0;
  SampleReport samples;
};

struct RaceReport {
  std::string collective;
  std::string communicator;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;
  int ranks = 0;
  int nodes = 0;
  bool compressible = false;
  double native_seconds = 0;
  double raw_seconds = 0;
  double compressed_seconds = 0;
  std::string winner;
};

struct RuleReport {
  std::string name;
  std::string keys;
};

/// Measured in observe mode, and else zero. Speeds are in bytes a second.
struct MachineReport {
  int nodes = 0;
  /// From one node to another.
  double link_speed = 0;
  /// Of one core that both encodes and decodes them.
  double lossless_speed = 0;
  double bounded_speed = 0;
};

struct Report {
  std::string venturi;
  std::string program;
  std::string mpi;
  std::string mode;
  int ranks = 1;
  int ranks_counted = 1;
  double wall_seconds = 0;
  std::vector<RuleReport> rules;
  /// The most time first.
  std::vector<RowReport> rows;
  std::vector<RaceReport> learnt;
  MachineReport machine;
};

std::string to_json_text(const Report& report);

/// Every string of the result is printable. Throws std::runtime_error with the cause.
Report parse_report(std::string_view json);

/// Whether a file that starts with this text is a report, of any version.
bool looks_like_report(std::string_view start);

}  // namespace venturi
