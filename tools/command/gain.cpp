#include "tools/command/gain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "algorithms/cost.h"
#include "config/built_in.h"
#include "tools/command/call_sites.h"
#include "tools/command/model_link.h"

namespace venturi {
namespace {

/// For a report that has no measurements of its machine; set low.
constexpr double assumed_lossless_speed = 0.6e9;
constexpr double assumed_bounded_speed = 2e9;

/// Native MPI takes at most this many times as long as its bytes need; the rest is waiting.
constexpr double worst_native_schedule = 2;

/// A smaller call has too few chunks for the codec to work while others travel.
constexpr double smallest_pipelined_bytes = 1 << 20;

/// A send that shrinks by less than a quarter travels as it is.
constexpr double smallest_send_ratio = 4.0 / 3;

/// What a frame costs its two ends whatever its size; set high.
constexpr double seconds_for_a_frame = 3e-6;

constexpr std::size_t most_bounds = 16;

/// How much less a pipelined schedule sends through the busiest link than native MPI usually does.
double usual_schedule_gain(const Call& call) {
  if (call.nodes < 3 || call.form == Form::send) return 1;
  if (call.collective == Collective::bcast || call.collective == Collective::reduce) return 1.8;
  if (call.inter) return std::min(call.nodes / 2.0, 4.0);
  return call.collective == Collective::allreduce ? 1.3 : 1;
}

/// What Venturi sends through the busiest link, as a multiple of the call's size.
double sizes_on_link(const Call& call) {
  const double remote = 1 - 1.0 / call.nodes;
  const Collective collective = call.collective;
  if (has_one_vector(collective) || collective == Collective::bcast) {
    return is_rooted(collective) ? 1 : 2 * remote;
  }
  const bool from_every_rank = is_direct(collective) && !is_rooted(collective);
  return from_every_rank ? remote * call.ranks / call.nodes : remote;
}

/// The time that a rank spends on the messages which merging by node spares it, in one call.
double seconds_saved_by_merging(const Call& call) {
  if (call.form == Form::send || !is_all_to_all(call.collective)) return 0;
  const Network network = Network::of({call.nodes});
  const Choice choice = choose(Collective::alltoall, call.inter, call.nodes, call.bytes,
                               Algorithm::automatic, call.ranks, network);
  if (choice.algorithm != Algorithm::merged) return 0;
  const double to_each_node = double(call.ranks) / call.nodes;
  const auto merged = double(divide_up(call.bytes / call.nodes, choice.chunk_bytes));
  return std::max(0.0, to_each_node - merged) * (call.nodes - 1) *
         seconds_on_model_link(network.overhead);
}

bool completes_others(const RowReport& row) {
  return row.collective == name(other_call(Activity::receive)) ||
         row.collective == name(other_call(Activity::wait)) ||
         row.collective == name(other_call(Activity::probe));
}

/// An observed run has the lower thresholds of a bounded one.
bool is_below_lossless_threshold(const RowReport& row, Call call) {
  static const Policy lossless{built_in_rules(false)};
  const auto is_its_rule = [&](const Rule& rule) { return rule.name == row.rule; };
  if (call.form == Form::send) return has_small_sends(row);
  if (std::ranges::none_of(lossless.rules, is_its_rule)) return false;
  call.merged = true;
  call.form = Form::blocking;
  return !decide(lossless, call).accelerated();
}

}  // namespace

std::optional<Call> call_of(const RowReport& row) {
  Call call{.inter = row.communicator == "inter",
            .bytes = std::uint64_t(std::clamp(row.mean_bytes, 0.0, 0x1p62)),
            .ranks = std::max(row.ranks, 1),
            .nodes = std::max(row.nodes, 1)};
  for (const Form form : {Form::blocking, Form::nonblocking, Form::send}) {
    for (const Collective collective : collectives) {
      call.form = form;
      call.collective = collective;
      if (name(call) == row.collective) return call;
    }
  }
  return std::nullopt;
}

bool has_small_sends(const RowReport& row) {
  static const Rule usual = built_in_send_rule();
  return row.rule == usual.name && row.mean_bytes < double(usual.match.min_send_bytes);
}

double ratio_at(const SampleReport& samples, BoundKind kind, double bound) {
  double ratio = samples.lossless_ratio;
  for (const RatioAtBound& rung : samples.*kind.ladder) {
    if (rung.bound <= bound) ratio = rung.ratio;
  }
  return ratio;
}

double wire_ratio(const RowReport& row, BoundKind kind, double bound) {
  const double ratio = ratio_at(row.samples, kind, bound);
  const std::optional<Call> call = call_of(row);
  return ratio < (call && call->form == Form::send ? smallest_send_ratio : 1) ? 1 : ratio;
}

double loosest_useful(const SampleReport& samples, BoundKind kind) {
  if (kind.key != absolute_bounds.key) return 1;
  return std::max(std::abs(samples.lowest_value), std::abs(samples.highest_value)) / 10;
}

std::vector<RatioAtBound> useful_bounds(const SampleReport& samples, BoundKind kind) {
  const double loosest = loosest_useful(samples, kind);
  const std::vector<RatioAtBound>& ladder = samples.*kind.ladder;
  std::vector<RatioAtBound> rungs(ladder.rbegin(), ladder.rend());
  std::erase_if(rungs, [&](const RatioAtBound& rung) {
    return rung.bound <= 0 || rung.bound > loosest || rung.ratio < 1;
  });
  rungs.resize(std::min(rungs.size(), most_bounds));
  return rungs;
}

std::string percent_of_run(const Report& report, double seconds) {
  return fmt::format("{:.0f}%",
                     seconds > 0 ? 100 * seconds / std::max(report.wall_seconds, seconds) : 0);
}

Report with_bytes_as_reals(Report report) {
  std::set<std::string> guessed;
  for (const SiteReport& site : report.sites) {
    if (is_floating(guessed_reals(site))) guessed.insert(site.calls.collective);
  }
  const auto is_guessed = [&](const RowReport& row) {
    return is_candidate(row) && guessed.contains(row.collective);
  };
  std::erase_if(report.rows, is_guessed);
  for (const SiteReport& site : report.sites) {
    if (is_guessed(site.calls)) report.rows.push_back(site.calls);
  }
  return report;
}

Estimate::Estimate(const Report& report) : report_(report) {
  for (const RowReport& row : report.rows) {
    const std::optional<Call> call = call_of(row);
    const bool pending = call && call->form != Form::blocking && row.nodes > 1;
    if (pending || completes_others(row)) pending_seconds_ += row.seconds;
    if (pending) pending_bytes_ += bytes_of(row);
  }
}

double Estimate::seconds_in(const RowReport& row) const {
  const std::optional<Call> call = call_of(row);
  if (!call || call->form == Form::blocking || row.nodes < 2 || pending_bytes_ <= 0) {
    return row.seconds;
  }
  return pending_seconds_ * bytes_of(row) / pending_bytes_;
}

/// Zero if the link was not measured. Calls on different communicators share the job's links.
double Estimate::wire_seconds(const RowReport& row, const Call& call) const {
  const MachineReport& machine = report_.machine;
  if (machine.link_speed <= 0 || machine.nodes < 1) return 0;
  const double on_all_links = call.form == Form::send
                                  ? bytes_of(row)
                                  : bytes_of(row) / call.ranks * sizes_on_link(call) * call.nodes;
  return on_all_links / machine.nodes / machine.link_speed;
}

double Estimate::saved_in(const RowReport& row, BoundKind kind, double bound) const {
  const std::optional<Call> call = call_of(row);
  if (!call || !is_candidate(row) || row.nodes < 2) return 0;
  if (bound == 0 && is_below_lossless_threshold(row, *call)) return 0;

  // What a rank spends beyond the unhindered time is waiting for others, which stays.
  double native = seconds_in(row);
  if (call->form == Form::blocking) {
    native = std::min(native, row.unhindered_call_seconds * double(row.calls));
  }
  // Its bytes still take their time, and at least half of the call's.
  const double merging = std::clamp(native - std::max(wire_seconds(row, *call), native / 2), 0.0,
                                    seconds_saved_by_merging(*call) * double(row.calls));
  native -= merging;
  const bool keeps_schedule = call->form == Form::send || is_direct(call->collective);
  double raw = native / usual_schedule_gain(*call);
  if (const double wire = wire_seconds(row, *call); wire > 0) {
    raw = std::min(native, call->form == Form::send ? worst_native_schedule * wire : wire);
    const double worst = std::max(worst_native_schedule, usual_schedule_gain(*call));
    native = std::min(native, keeps_schedule ? raw : worst * raw);
  }

  const double coded_bytes =
      bytes_of(row) / std::max(report_.ranks_counted, 1) *
      (keeps_schedule && call->form != Form::send ? 1 - 1.0 / call->nodes : 1);
  const double framing = call->form == Form::send ? seconds_for_a_frame * double(row.rank_calls) /
                                                        std::max(report_.ranks_counted, 1)
                                                  : 0;
  const auto compressed = [&](double ratio, double measured_speed, double assumed_speed) {
    const double codec = coded_bytes / (measured_speed > 0 ? measured_speed : assumed_speed);
    const bool pipelined = call->form != Form::send && row.mean_bytes >= smallest_pipelined_bytes;
    return pipelined ? std::max(raw / ratio, codec) : raw / ratio + codec + framing;
  };
  const MachineReport& machine = report_.machine;
  const double lossless = wire_ratio(row, kind, 0);
  const double bounded = wire_ratio(row, kind, bound);
  return merging + native -
         std::min({raw, compressed(lossless, machine.lossless_speed, assumed_lossless_speed),
                   bounded > lossless
                       ? compressed(bounded, machine.bounded_speed, assumed_bounded_speed)
                       : raw});
}

double Estimate::saved(BoundKind kind, double bound) const {
  double seconds = 0;
  for (const RowReport& row : report_.rows) seconds += saved_in(row, kind, bound);
  return seconds;
}

double Estimate::saved_by_default() const {
  double seconds = 0;
  for (const RowReport& row : report_.rows) {
    const std::optional<Call> call = call_of(row);
    if (call && call->form == Form::blocking) seconds += saved_in(row);
  }
  return seconds;
}

}  // namespace venturi
