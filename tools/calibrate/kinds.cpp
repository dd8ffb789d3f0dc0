#include "tools/calibrate/kinds.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "config/built_in.h"
#include "config/keys.h"
#include "config/report/samples.h"
#include "tools/command/call_sites.h"
#include "tools/command/gain.h"

namespace venturi::calibrate {
namespace {

using Rows = std::vector<const RowReport*>;

std::string kind_name(Call call) {
  if (call.form == Form::nonblocking) call.form = Form::blocking;
  return name(call);
}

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
std::map<int, std::uint64_t> smallest_sends(const Rows& rows, const Shares& shares) {
  std::map<int, std::uint64_t> by_power;
  for (int power = tightest_power; power <= loosest_power; ++power) {
    std::uint64_t taken = built_in_send_rule().match.min_send_bytes;
    for (std::uint64_t size = taken / 2; size >= smallest_gaining_send; size /= 2) {
      double saved = 0;
      for (const RowReport* row : rows) {
        if (!has_small_sends(*row) || row->samples.floating_share == 0) continue;
        if (row->mean_bytes < double(size) || row->mean_bytes >= double(taken)) continue;
        saved += shares.saved(*row, power_of_ten(power));
      }
      if (saved >= smallest_gain) by_power[power] = taken = size;
    }
  }
  return by_power;
}

Prospect prospect_of(const RowReport& row, const Kind& kind, const Shares& shares) {
  Prospect prospect;
  if (row.samples.floating_share == 0) return prospect;
  for (int power = tightest_power; power <= loosest_power; ++power) {
    const double saved = shares.saved(row, power_of_ten(power));
    const auto smallest = kind.smallest_send.find(power);
    if (!has_small_sends(row)) {
      prospect.at(power) = saved - shares.saved(row, 0);
    } else if (smallest != kind.smallest_send.end() && row.mean_bytes >= double(smallest->second)) {
      prospect.at(power) = saved;
    }
  }
  return prospect;
}

/// `rows` are the report's, or its sites' where those tell more.
void add_prospect(const Rows& rows, const Shares& shares, Kind& kind) {
  kind.smallest_send = smallest_sends(rows, shares);
  kind.has_floating_data = !kind.smallest_send.empty();
  for (const RowReport* row : rows) {
    kind.prospect += prospect_of(*row, kind, shares);
    if (!has_small_sends(*row) && row->samples.floating_share > 0) kind.has_floating_data = true;
  }
}

Kind describe_kind(const std::string& name, const Rows& rows, const Shares& shares) {
  Kind kind{name};
  double saved_by_key = 0;
  for (const RowReport* row : rows) {
    kind.share += shares.of(*row);
    if (!has_small_sends(*row) && call_of(*row).value().form != Form::blocking) {
      saved_by_key += shares.saved(*row, 0);
    }
  }
  kind.needs_lossless_rule = saved_by_key >= smallest_gain;
  return kind;
}

/// Those that a site of the kind's rules could round. Empty if their callers do not tell them
/// apart.
SiteGroup sites_of(const std::string& name, const Report& observed, const CallSites& call_sites) {
  SiteGroup sites;
  bool places_help = false;
  double known_beyond_unknown = 0;
  for (std::size_t i = 0; i < observed.sites.size(); ++i) {
    const SiteReport& site = observed.sites[i];
    const std::optional<Call> call = call_of(site.calls);
    if (!call || kind_name(*call) != name || site.data == "integers") continue;
    sites.push_back(i);
    if (!is_candidate(site.calls)) continue;
    const std::optional<CallSites::Routine> routine = call_sites.routine_of(i);
    known_beyond_unknown += routine ? bytes_of(site.calls) : -bytes_of(site.calls);
    // Only a site can say what bytes hold.
    if (routine && (!routine->is_script() || is_floating(guessed_reals(site)))) places_help = true;
  }
  return places_help && known_beyond_unknown > 0 ? sites : SiteGroup();
}

/// `is_taken` tells whether the kind's rules would take a row's calls.
template <class Predicate>
void add_sites(const SiteGroup& sites, const Report& observed, const Shares& shares,
               Predicate is_taken, Kind& kind) {
  const auto can_gain = [&](const SiteReport& site) {
    return is_taken(site.calls) && (site.data != "bytes" || is_floating(guessed_reals(site)));
  };
  Rows rows;
  for (const std::size_t i : sites) {
    if (can_gain(observed.sites[i])) rows.push_back(&observed.sites[i].calls);
  }
  add_prospect(rows, shares, kind);
  for (const std::size_t i : sites) {
    const SiteReport& site = observed.sites[i];
    kind.sites[i] = {can_gain(site) ? prospect_of(site.calls, kind, shares) : Prospect(),
                     is_candidate(site.calls) ? bytes_of(site.calls) : 0, site.calls.mean_bytes,
                     site.data == "bytes", guessed_reals(site)};
  }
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
  const auto is_taken = [&](const RowReport& row) {
    const std::optional<Call> call = call_of(row);
    if (!call || !is_candidate(row)) return false;
    // Whether they gain depends on the link.
    if (has_small_sends(row) && (!timed || observed.machine.link_speed <= 0)) return false;
    // The key for nonblocking calls raises the thread level, which a few of them do not repay.
    return call->form != Form::nonblocking || share_by_name[row.collective] >= smallest_gain;
  };
  std::map<std::string, Rows> rows;
  for (const RowReport& row : observed.rows) {
    if (is_taken(row)) rows[kind_name(call_of(row).value())].push_back(&row);
  }
  const CallSites call_sites(observed);
  std::vector<Kind> kinds;
  for (const auto& [name, its_rows] : rows) {
    Kind kind = describe_kind(name, its_rows, shares);
    if (kind.share < smallest_gain) continue;
    kind.rules = rules_for(name, its_rows, rule_for_job(observed));
    if (const SiteGroup sites = sites_of(name, observed, call_sites); sites.empty()) {
      add_prospect(its_rows, shares, kind);
    } else {
      add_sites(sites, observed, shares, is_taken, kind);
    }
    kinds.push_back(std::move(kind));
  }
  std::ranges::stable_sort(kinds, std::greater(), [](const Kind& k) { return k.prospect.most(); });
  return kinds;
}

Rule rule_for_job(const Report& observed) {
  Rule rule = open_rule();
  rule.programs = std::vector{observed.program};
  rule.job_ranks = std::vector{observed.ranks};
  return rule;
}

std::vector<Rule> rules_for_bound(const Kind& kind, std::optional<int> power) {
  if (!power && !kind.needs_lossless_rule) return {};
  std::vector<Rule> rules = kind.rules;
  for (Rule& rule : rules) {
    if (!power) {
      raise_thresholds(rule);
      continue;
    }
    if (const auto size = kind.smallest_send.find(*power); size != kind.smallest_send.end()) {
      take_sends_from(size->second, rule);
    }
    // Ranks that hold different values may drift apart in ways that no answer shows.
    rule.action.round_root = rule.match.collectives.has(Collective::bcast);
  }
  return rules;
}

}  // namespace venturi::calibrate
