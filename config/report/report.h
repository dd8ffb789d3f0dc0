// A job's report, member for member as its JSON file has it. docs/reports.md defines each.
#pragma once

#include <cstddef>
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
  /// The share that the program declared as MPI_BYTE, MPI_CHAR or MPI_PACKED. What is in neither
  /// this nor, in a row, `floating_share` is integers, or reals under an op that takes no bound.
  double bytes_share = 0;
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

/// An executable or a shared library.
struct ModuleReport {
  /// As `called_from` names it.
  std::string name;
  /// On the first rank that met it.
  std::string path;
  /// In hexadecimal digits. For a module that was linked without one, a hash of its code.
  std::string build_id;
};

/// A caller. `called_from` names it as "name@build_id+0xoffset".
struct FrameReport {
  /// In `Report::modules`.
  std::size_t module = 0;
  /// Of the return address, as the module's file counts addresses. The call itself is at one less.
  std::uint64_t offset = 0;
  /// Demangled, from the module's own symbol tables; empty if they have no function there. If there
  /// is one, the library will also match "name:" and its `function_name`.
  std::string symbol;
};

/// In observe mode, the calls of one kind that have the same callers.
///
/// Each call that a rule would take is counted, and its `reason` is "observing". All others (small
/// calls, waits, receives) are sampled by their time: their `seconds` are a fair estimate, while
/// their counts, sizes and other times are those of the samples alone.
struct SiteReport {
  /// Innermost first, from the caller of MPI, up to `deepest_caller`. It ends early at code that is
  /// in no module. Empty in the one entry for all calls that found no room.
  std::vector<FrameReport> stack;
  /// As in a row, but `min_bytes` and `max_bytes` are the smallest and the largest call. The
  /// samples take bytes as the reals that they look like, if any, so `floating_share` and the
  /// ratios say what `bytes_as` would bring.
  RowReport calls;
  /// Summed over the ranks: what they contribute for other nodes. For collectives, an estimate.
  std::uint64_t crossing_bytes = 0;
  /// As the program declared it: "doubles", "floats", "integers", "bytes" or "other"; empty if not
  /// sampled.
  std::string data;
  /// If `data` is "bytes": "doubles", "floats", "integers" or "mixture". Only the first two are
  /// clearly reals.
  std::string bytes_look_like;
};

/// What one `[[rule.site]]` reached, in the modes on and verify. All are summed over the ranks.
struct RuleSiteReport {
  std::string keys;
  /// Accelerated calls that were made from it.
  std::uint64_t rank_calls = 0;
  /// Those of them to which its bound applied.
  std::uint64_t bounded_calls = 0;
  /// Sent to other nodes in all its calls, before and after encoding.
  std::uint64_t raw_bytes = 0;
  std::uint64_t wire_bytes = 0;
};

/// The time that each rank spent in the calls of `Report::rows`. What even the rank with the least
/// spent is due to the network. What others spent beyond that, they waited for ranks with more
/// work.
struct WaitingReport {
  double least_seconds = 0;
  double mean_seconds = 0;
  double most_seconds = 0;
  int least_rank = 0;
  int most_rank = 0;
};

struct RuleReport {
  std::string name;
  std::string keys;
  /// In the policy's order.
  std::vector<RuleSiteReport> sites;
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
  /// `Program::command`; empty in older reports.
  std::string command;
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
  std::vector<ModuleReport> modules;
  /// The most time first. Their times are also in `rows`.
  std::vector<SiteReport> sites;
  /// All zero in a report that lacks it.
  WaitingReport waiting;
};

std::string to_json_text(const Report& report);

/// Every string of the result is printable. Throws std::runtime_error with the cause.
Report parse_report(std::string_view json);

/// Whether a file that starts with this text is a report, of any version.
bool looks_like_report(std::string_view start);

}  // namespace venturi
