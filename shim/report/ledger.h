// The counters behind a run's report. No MPI: the shim merges the ranks' ledgers.
#pragma once

#include <chrono>
#include <cstdint>

#include "config/decide.h"

namespace venturi {

/// One call on one rank.
struct CallRecord {
  Call call;
  Reason reason = Reason::no_rule;
  int rule = Decision::no_rule;
  Algorithm algorithm = Algorithm::native;
  Codec codec = Codec::raw;
  /// What applied to this rank's data.
  Bound bound;
  std::chrono::nanoseconds time{};
  std::chrono::nanoseconds codec_time{};
  /// Sent to other nodes, before and after encoding.
  std::uint64_t raw_bytes = 0;
  std::uint64_t wire_bytes = 0;
  /// In verify mode, the largest difference from the native result.
  double largest_error = 0;
};

/// The outcome of a race between paths that give the same bits. Zero seconds: it did not take part.
struct Lesson {
  Call call;
  bool compressible = false;
  double native_seconds = 0;
  double raw_seconds = 0;
  double compressed_seconds = 0;
  enum class Path : std::uint8_t { compressed, raw, native } winner = Path::native;
};

/// Of fixed size and trivially copyable, so that it travels as bytes. Not thread-safe.
class Ledger {
 public:
  void record(const CallRecord& record);
  /// Observe mode: records the call, and samples the contiguous data that this rank contributed.
  void observe(const CallRecord& record, Element element, ConstBytes data, Workspace& workspace);
  void learn(const Lesson& lesson);
  /// Adds another rank's ledger; commutative.
  void merge(const Ledger& other);
};

}  // namespace venturi
