#include "tools/calibrate/kinds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "config/built_in.h"
#include "config/keys.h"
#include "config/report/publish.h"
#include "config/report/samples.h"
#include "tools/command/gain.h"

namespace venturi::calibrate {
namespace {

using Rows = std::vector<const RowReport*>;

std::string kind_name(Call call) {
  if (call.form == Form::nonblocking) call.form = Form::blocking;
  return name(call);
}

double bytes_of(const RowReport& row) { return row.mean_bytes * double(row.rank_calls); }

/// Copies of the built-in rules that took the rows, each for this kind alone.
std::vector<Rule> rules_for(const std::string& name, const Rows& rows, const Rule& for_job) {
  std::vector<Rule> built_in = built_in_rules(true);
  built_in.push_back(built_in_send_rule());
  std::vector<Rule> rules;
  for (Rule& rule : built_in) {
    NameSet forms{NameSet::bit(Form::blocking)};
    NameSet taken{0};
    bool used = false;
    for (const RowReport* row : rows) {
      if (row->rule != rule.name) continue;
      const Call call = call_of(*row).value();
      forms.bits |= NameSet::bit(call.form);
      if (call.form != Form::send) taken.bits = NameSet::bit(call.collective);
      used = true;
    }
    if (!used) continue;
    rule.name = rules.empty() ? name : fmt::format("{}-{}", name, rules.size() + 1);
    rule.match.forms = forms;
    rule.match.collectives = taken;
    rule.programs = for_job.programs;
    rule.job_ranks = for_job.job_ranks;
    rules.push_back(std::move(rule));
  }
  return rules;
}

/// The shares of a run that rows have, and would save.
class Shares {
 public:
  Shares(const Report& report, bool timed) : estimate_(report), timed_(timed) {
    for (const RowReport& row : report.rows) bytes_ += bytes_of(row);
    seconds_ = report.wall_seconds;
  }

  [[nodiscard]] double of(const RowReport& row) const {
    return timed_ ? estimate_.seconds_in(row) / seconds_ : bytes_of(row) / bytes_;
  }
  [[nodiscard]] double saved(const RowReport& row, double bound) const {
    if (timed_) return estimate_.saved_in(row, range_bounds, bound) / seconds_;
    return of(row) * (1 - 1 / wire_ratio(row, range_bounds, bound));
  }

 private:
  Estimate estimate_;
  bool timed_;
  double bytes_ = 0;
  double seconds_ = 0;
};

/// Small messages often steer a program, so a size is added only for a gain of its own.
void add_small_sends(const Rows& rows, const Shares& shares, Kind& kind) {
  for (int power = tightest_power; power <= loosest_power; ++power) {
    std::uint64_t taken = built_in_send_rule().match.min_send_bytes;
    for (std::uint64_t size = taken / 2; size >= smallest_gaining_send; size /= 2) {
      double saved = 0;
      for (const RowReport* row : rows) {
        if (row->mean_bytes < double(size) || row->mean_bytes >= double(taken)) continue;
        if (row->samples.floating_share > 0) saved += shares.saved(*row, power_of_ten(power));
      }
      if (saved < smallest_gain) continue;
      kind.smallest_send[power] = taken = size;
      kind.prospect.at(power) += saved;
      kind.has_floating_data = true;
    }
  }
}

Kind describe_kind(const std::string& name, const Rows& rows, const Shares& shares) {
  Kind kind{name};
  Rows small_sends;
  double saved_by_key = 0;
  for (const RowReport* row : rows) {
    const double lossless = shares.saved(*row, 0);
    kind.share += shares.of(*row);
    if (has_small_sends(*row)) {
      small_sends.push_back(row);
      continue;
    }
    if (call_of(*row)->form != Form::blocking) saved_by_key += lossless;
    if (row->samples.floating_share == 0) continue;
    kind.has_floating_data = true;
    for (int power = tightest_power; power <= loosest_power; ++power) {
      kind.prospect.at(power) += shares.saved(*row, power_of_ten(power)) - lossless;
    }
  }
  add_small_sends(small_sends, shares, kind);
  kind.needs_lossless_rule = saved_by_key >= smallest_gain;
  return kind;
}

/// A lossless rule starts where the built-in one of the same calls does.
void raise_thresholds(Rule& rule) {
  const std::vector<Rule> bounded = built_in_rules(true);
  const std::vector<Rule> lossless = built_in_rules(false);
  for (std::size_t i = 0; i < bounded.size(); ++i) {
    const Match& match = bounded[i].match;
    if ((match.collectives.bits & rule.match.collectives.bits) != 0 &&
        match.communicators.bits == rule.match.communicators.bits &&
        match.ranks.max == rule.match.ranks.max &&
        (match.link_bytes.min > 0) == (rule.match.link_bytes.min > 0)) {
      rule.match.bytes = lossless[i].match.bytes;
      rule.match.pair_bytes = lossless[i].match.pair_bytes;
      rule.match.link_bytes = lossless[i].match.link_bytes;
    }
  }
}

}  // namespace

std::vector<Kind> find_kinds(const Report& observed, bool timed) {
  const Shares shares(observed, timed);
  std::map<std::string, double> share_by_name;
  for (const RowReport& row : observed.rows) {
    if (is_candidate(row)) share_by_name[row.collective] += shares.of(row);
  }
  std::map<std::string, Rows> rows;
  for (const RowReport& row : observed.rows) {
    const std::optional<Call> call = call_of(row);
    if (!call || !is_candidate(row)) continue;
    // Whether they gain depends on the link.
    if (has_small_sends(row) && (!timed || observed.machine.link_speed <= 0)) continue;
    // The key for nonblocking calls raises the thread level, which a few of them do not repay.
    if (call->form == Form::nonblocking && share_by_name[row.collective] < smallest_gain) continue;
    rows[kind_name(*call)].push_back(&row);
  }
  std::vector<Kind> kinds;
  for (const auto& [name, its_rows] : rows) {
    Kind kind = describe_kind(name, its_rows, shares);
    kind.rules = rules_for(name, its_rows, rule_for_job(observed));
    if (kind.share >= smallest_gain) kinds.push_back(std::move(kind));
  }
  std::ranges::stable_sort(kinds, std::greater(),
                           [](const Kind& kind) { return kind.prospect.at(loosest_power); });
  return kinds;
}

Rule rule_for_job(const Report& observed) {
  Rule rule = open_rule();
  rule.programs = std::vector{observed.program};
  rule.job_ranks = std::vector{observed.ranks};
  return rule;
}

bool had_bound(const Rule& rule, const Report& report) {
  return std::ranges::any_of(report.rows, [&](const RowReport& row) {
    return row.rule == name_in_report(rule) &&
           Bound{row.abs_error, row.rel_error, row.range_error}.allows_loss();
  });
}

bool had_bound(const Kind& kind, const Report& report) {
  return std::ranges::any_of(kind.rules, [&](const Rule& rule) { return had_bound(rule, report); });
}

std::vector<Rule> rules_with(std::span<const Kind> kinds, const Powers& powers) {
  std::vector<Rule> rules;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (!powers[i] && !kinds[i].needs_lossless_rule) continue;
    for (Rule rule : kinds[i].rules) {
      if (powers[i]) {
        rule.range_error = power_of_ten(*powers[i]);
        if (const auto size = kinds[i].smallest_send.find(*powers[i]);
            size != kinds[i].smallest_send.end()) {
          take_sends_from(size->second, rule);
        }
        // Ranks that hold different values may drift apart in ways that no answer shows.
        rule.action.round_root = rule.match.collectives.has(Collective::bcast);
      } else {
        raise_thresholds(rule);
      }
      rules.push_back(std::move(rule));
    }
  }
  return rules;
}

std::string bounds_text(std::span<const Kind> kinds, const Powers& powers) {
  std::vector<std::string> bounds;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (powers[i]) bounds.push_back(fmt::format("1e{1} on {0}", kinds[i].name, *powers[i]));
  }
  return bounds.empty() ? "lossless" : fmt::format("{}", fmt::join(bounds, ", "));
}

}  // namespace venturi::calibrate
