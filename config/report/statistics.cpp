#include "config/report/statistics.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <type_traits>

namespace venturi {
namespace {

static_assert(std::is_trivially_copyable_v<Statistics>);
static_assert(sizeof(Statistics) <= std::size_t{512} << 10);

std::uint8_t size_class(const Call& call) { return std::uint8_t(std::countl_zero(call.bytes)); }

/// For values that are not negative, whose bits sort as they do, with NaN last.
void raise_to(double& largest, double value) {
  if (std::bit_cast<std::int64_t>(value) > std::bit_cast<std::int64_t>(largest)) largest = value;
}

void raise_to(Bound& largest, Bound bound) {
  raise_to(largest.absolute, bound.absolute);
  raise_to(largest.relative, bound.relative);
  raise_to(largest.range, bound.range);
}

template <class Value>
void raise_to(Value& largest, Value value) {
  largest = std::max(largest, value);
}

}  // namespace

RowKey row_key(const CallRecord& record) {
  return {size_class(record.call), record.call.collective, record.call.inter,
          record.reason,           record.algorithm,       std::int16_t(record.rule),
          record.call.form,        record.call.activity};
}

void Counters::record(const CallRecord& call) {
  ++rank_calls;
  call_bytes += call.call.bytes;
  raw_bytes += call.tally.raw_bytes;
  wire_bytes += call.tally.wire_bytes;
  shared_chunks += call.tally.shared_chunks;
  missed_chunks += call.tally.missed_chunks;
  time += call.time;
  codec_time += call.tally.codec_time;
  ++calls;
  slowest_time += call.time;
  raise_to(ranks, call.call.ranks);
  raise_to(nodes, call.call.nodes);
  raise_to(bound, call.bound);
  raise_to(largest_error, call.largest_error);
  unhindered_call_time = slowest_time / calls;
  codecs |= 1U << unsigned(call.codec);
}

void Counters::merge(const Counters& other) {
  rank_calls += other.rank_calls;
  call_bytes += other.call_bytes;
  raw_bytes += other.raw_bytes;
  wire_bytes += other.wire_bytes;
  shared_chunks += other.shared_chunks;
  missed_chunks += other.missed_chunks;
  time += other.time;
  codec_time += other.codec_time;
  raise_to(calls, other.calls);
  raise_to(slowest_time, other.slowest_time);
  raise_to(ranks, other.ranks);
  raise_to(nodes, other.nodes);
  raise_to(bound, other.bound);
  raise_to(largest_error, other.largest_error);
  unhindered_call_time = std::min(unhindered_call_time, other.unhindered_call_time);
  codecs |= other.codecs;
}

void LatestResult::merge(const LatestResult& other) {
  const auto order = [](const LatestResult& l) {
    return std::tie(l.races, l.result.native_seconds, l.result.raw_seconds,
                    l.result.compressed_seconds, l.result.winner);
  };
  if (order(*this) < order(other)) *this = other;
}

void Statistics::record(const CallRecord& record) { rows_[row_key(record)].record(record); }

void Statistics::observe(const CallRecord& record, Element element, ConstBytes data,
                         Workspace& workspace, bool untyped) {
  this->record(record);
  if (record.call.bytes < Samples::smallest_call_bytes || data.empty()) return;
  samples_[row_key(record)].offer(record.call, element, data, workspace, untyped);
}

void Statistics::learn(const RaceResult& result) {
  const Call& call = result.call;
  LatestResult& latest = race_results_[{size_class(call), call.collective, call.inter,
                                        result.compressible, call.ranks, call.nodes, call.form}];
  latest = {latest.races + 1, result};
}

void Statistics::merge(const Statistics& other) {
  rows_.merge(other.rows_);
  samples_.merge(other.samples_);
  race_results_.merge(other.race_results_);
}

}  // namespace venturi
