#include "tools/calibrate/stored_policy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "config/keys.h"
#include "config/text.h"

namespace venturi::calibrate {
namespace {

bool is_calibrated(const Rule& rule, const std::string& program) {
  return rule.job_ranks && holds_for(rule, {program});
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Keeps the comments of a list that has several lines.
void write_sizes(std::string& text, Excerpt value, const std::vector<int>& sizes) {
  std::string comments;
  const std::string old = text.substr(value.start, value.size);
  for (std::size_t at = 0; (at = old.find('#', at)) != std::string::npos;) {
    const std::size_t next_line = std::min(old.find('\n', at), old.size() - 1) + 1;
    comments += "  " + old.substr(at, next_line - at);
    at = next_line;
  }
  text.replace(value.start, value.size, fmt::format("[{}{}]", fmt::join(sizes, ", "), comments));
}

}  // namespace

StoredPolicy::StoredPolicy(std::string text, std::string path)
    : text_(std::move(text)), path_(std::move(path)), document_(parse_policy(text_, path_)) {}

const Calibration* StoredPolicy::calibration_for(const std::vector<std::string>& command) const {
  const std::vector<Calibration>& all = document_.calibrations;
  if (all.size() == 1) return all.data();
  const auto found = std::ranges::find_if(all, [&](const Calibration& calibration) {
    return std::ranges::any_of(command, [&](const std::string& word) {
      return printable(std::filesystem::path(word).filename().string()) == calibration.program;
    });
  });
  return found == all.end() ? nullptr : &*found;
}

bool StoredPolicy::has_job_ranks() const {
  return std::ranges::any_of(document_.rules,
                             [](const Rule& rule) { return rule.job_ranks.has_value(); });
}

bool StoredPolicy::has_job_ranks(const std::string& program) const {
  return std::ranges::any_of(document_.rules,
                             [&](const Rule& rule) { return is_calibrated(rule, program); });
}

bool StoredPolicy::has_rules(const std::string& program) const {
  return std::ranges::any_of(document_.rules, [&](const Rule& rule) {
    return rule.programs && holds_for(rule, {program});
  });
}

std::vector<Rule> StoredPolicy::rules_to_try(const Job& job) const {
  Policy policy = for_program({document_.rules}, {job.program});
  std::optional<int> nearest;
  if (lists(policy, job.ranks)) nearest = job.ranks;
  const auto distance = [&](int size) { return std::abs(std::log(double(size) / job.ranks)); };
  for (const Rule& rule : policy.rules) {
    if (!rule.job_ranks || !rule.states_loss_anywhere()) continue;
    for (const int size : *rule.job_ranks) {
      if (!nearest || distance(size) < distance(*nearest)) nearest = size;
    }
  }
  std::erase_if(policy.rules, [&](const Rule& rule) { return !nearest || !rule.lists(*nearest); });
  return policy.rules;
}

std::string StoredPolicy::with_size(std::span<const Rule> rules, const Job& job) const {
  std::string text = text_;
  // From the end, so that the places of earlier rules stay.
  for (std::size_t i = document_.rules.size(); i-- > 0;) {
    const Rule& rule = document_.rules[i];
    const auto is_it = [&](const Rule& other) {
      return other.line == rule.line && other.name == rule.name;
    };
    if (!rule.job_ranks || rule.lists(job.ranks) || std::ranges::none_of(rules, is_it)) continue;
    std::vector<int> sizes = *rule.job_ranks;
    sizes.insert(std::ranges::lower_bound(sizes, job.ranks), job.ranks);
    write_sizes(text, document_.sources.at(i).job_ranks, sizes);
  }
  return checked(text);
}

std::string StoredPolicy::with_own_rules(std::span<const Rule> rules, const Job& job) const {
  std::string tables;
  for (const Rule& rule : rules) tables += '\n' + to_toml(rule);
  tables = in_own_line_ends(tables);
  std::string text = with_ending(text_, "");
  for (std::size_t i = document_.rules.size(); i-- > 0;) {
    const Rule& rule = document_.rules[i];
    if (!rule.job_ranks || !holds_for(rule, {job.program})) continue;
    const auto [table, job_ranks] = document_.sources.at(i);
    // After the program's last rule, and so ahead of any more general one that follows it.
    text.insert(text.find('\n', table.start + table.size) + 1, std::exchange(tables, {}));
    std::vector<int> sizes = *rule.job_ranks;
    if (std::erase(sizes, job.ranks) == 0) continue;
    if (sizes.empty()) {
      text.replace(table.start, table.size,
                   "# " + replace_all(text.substr(table.start, table.size), "\n", "\n# "));
    } else {
      write_sizes(text, job_ranks, sizes);
    }
  }
  return checked(text + tables);
}

std::string StoredPolicy::with_ending(const std::string& text, const std::string& lines) const {
  return text + in_own_line_ends((text.ends_with('\n') ? "" : "\n") +
                                 (lines.empty() ? lines : '\n' + lines));
}

std::string StoredPolicy::in_own_line_ends(const std::string& lines) const {
  return text_.find("\r\n") == std::string::npos ? lines : replace_all(lines, "\n", "\r\n");
}

std::string StoredPolicy::checked(std::string text) const {
  try {
    parse_policy(text, path_);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "cannot extend {}: start each of its rules with a line [[rule]] (the edit would give: {})",
        printable(path_), error.what()));
  }
  return text;
}

}  // namespace venturi::calibrate
