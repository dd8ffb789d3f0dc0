#include "config/report/bound_uses.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <iterator>
#include <numeric>
#include <string_view>

#include "config/keys.h"
#include "config/text.h"

namespace venturi {
namespace {

std::string_view cause_and_next_step(BoundUse use) {
  switch (use) {
    case BoundUse::applied:
    case BoundUse::no_site:
      break;
    case BoundUse::rebuilt:
      return "the program was rebuilt. Run venturi calibrate again";
    case BoundUse::bytes:
      return "their data is sent as bytes (MPI_BYTE, MPI_CHAR or MPI_PACKED). If those hold reals, "
             "venturi calibrate finds where, and writes a site with bytes_as";
    case BoundUse::unlike_reals:
      return "their bytes do not all look like the reals that bytes_as names. --mode observe with "
             "--report shows what they look like";
    case BoundUse::not_reals:
      return "their data is integers, or of several types, which is never rounded. Leave the bound "
             "out";
    case BoundUse::other_type:
      return "lossy_types leaves their type out. Add it, or leave the bound out";
    case BoundUse::exact_op:
      return "of the reductions only sum, min and max can be lossy. Leave the bound out";
    case BoundUse::other_rank:
      return "other ranks enter those reductions from places without a bound. Add these to "
             "called_from";
    case BoundUse::fixed_root:
      return "round_root cannot write to the root's buffer. Leave that key out";
    case BoundUse::no_frame:
      return "those sends did not shrink by a quarter, or were too long. Try a looser bound, or "
             "leave it out";
  }
  return "none was made from a place that called_from names. --mode observe with --report shows "
         "the places";
}

}  // namespace

BoundUses::BoundUses(const Policy& policy) {
  std::size_t rows = 0;
  for (const Rule& rule : policy.rules) {
    first_rows_.push_back(rows);
    rows += 1 + rule.sites.size();
  }
  counters_.resize(rows * row_length);
}

std::size_t BoundUses::start_of_row(std::size_t rule, int site) const {
  return (first_rows_.at(rule) + std::size_t(site + 1)) * row_length;
}

void BoundUses::count(int rule, int site, BoundUse use, std::uint64_t raw_bytes,
                      std::uint64_t wire_bytes) {
  const auto add = [&](std::size_t column, std::uint64_t amount) {
    std::atomic_ref(counters_.at(start_of_row(std::size_t(rule), site) + column))
        .fetch_add(amount, std::memory_order_relaxed);
  };
  add(std::size_t(use), 1);
  add(uses, raw_bytes);
  add(uses + 1, wire_bytes);
}

void BoundUses::add_calls(Calls& sum, std::size_t rule, int site) const {
  for (std::size_t use = 0; use < uses; ++use)
    sum.at(use) += counters_[start_of_row(rule, site) + use];
}

std::vector<std::vector<RuleSiteReport>> BoundUses::site_reports(const Policy& policy) const {
  std::vector<std::vector<RuleSiteReport>> reports(policy.rules.size());
  for (std::size_t rule = 0; rule < reports.size(); ++rule) {
    for (int index = 0; const Site& site : policy.rules[rule].sites) {
      const auto row = std::span(counters_).subspan(start_of_row(rule, index++), row_length);
      reports[rule].push_back({.keys = describe(site),
                               .rank_calls = std::reduce(row.begin(), row.begin() + uses),
                               .bounded_calls = row[std::size_t(BoundUse::applied)],
                               .raw_bytes = row[uses],
                               .wire_bytes = row[uses + 1]});
    }
  }
  return reports;
}

std::string BoundUses::idle_bound_note(const Policy& policy, bool between_nodes) const {
  std::vector<std::string> notes;
  const auto judge = [&](const std::string& bound, const Calls& calls) {
    if (calls[std::size_t(BoundUse::applied)] > 0) return;
    const auto* const most = std::ranges::max_element(calls);
    const auto cause = *most == 0 ? BoundUse::no_site : BoundUse(most - calls.begin());
    notes.push_back(fmt::format("{} applied to none of this job's large calls, since {}", bound,
                                cause_and_next_step(cause)));
  };
  // A variable gives one bound to all rules.
  Calls of_variable{};
  bool has_variable = false;
  for (std::size_t index = 0; index < policy.rules.size(); ++index) {
    const Rule& rule = policy.rules[index];
    if (!rule.action.bound.allows_loss()) continue;
    Calls all{};
    for (int site = -1; site < std::ssize(rule.sites); ++site) add_calls(all, index, site);
    if (rule.built_in || rule.has_variables_bound) {
      has_variable = true;
      std::ranges::transform(all, of_variable, of_variable.begin(), std::plus());
    } else if (all == Calls{}) {
      continue;
    } else if (rule.own_bound.allows_loss()) {
      judge("the bound of rule " + in_quotes(rule.name), all);
    }
    for (int site = 0; site < std::ssize(rule.sites) && all != Calls{}; ++site) {
      const Site& stated = rule.sites[std::size_t(site)];
      if (!stated.states_bound() || !stated.bound.allows_loss()) continue;
      Calls calls{};
      add_calls(calls, index, site);
      judge(fmt::format("the bound for {} in rule {}",
                        in_quotes(to_text(stated.called_from.front())), in_quotes(rule.name)),
            calls);
    }
  }
  if (of_variable != Calls{}) {
    judge("the bound", of_variable);
  } else if (has_variable && between_nodes) {
    notes.emplace_back(
        "the bound applied to no call, since Venturi took no large one. Sends need "
        "--point-to-point true and nonblocking calls --nonblocking true; --mode observe shows what "
        "the program calls");
  }
  if (notes.size() < 2) return notes.empty() ? "" : notes.front();
  return fmt::format("{}. {} more of the bounds applied to none", notes.front(), notes.size() - 1);
}

}  // namespace venturi
