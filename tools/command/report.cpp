#include "tools/command/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "config/files.h"
#include "config/text.h"
#include "tools/command/advice.h"
#include "tools/command/html.h"
#include "tools/command/report_page.h"
#include "tools/command/routines.h"
#include "tools/command/starting_policy.h"

namespace venturi {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_report_bytes = std::size_t{8} << 20;
constexpr std::size_t printed_rows = 6;
constexpr std::size_t page_rows = 25;

Section reasons_section(const Report& report) {
  Section section{.title = "Why calls went to native MPI", .headings = {"reason", "meaning"}};
  std::set<std::string_view> seen{"accelerated"};
  for (const RowReport& row : report.rows) {
    if (!seen.insert(row.reason).second) continue;
    section.rows.push_back({row.reason, std::string(reason_meaning(row.reason))});
  }
  return section;
}

Section rules_section(const Report& report) {
  Section section{.title = "The rules that matched", .headings = {"rule", "keys"}};
  for (const RuleReport& rule : report.rules) {
    const auto used = [&](const RowReport& row) { return row.rule == rule.name; };
    if (std::any_of(report.rows.begin(), report.rows.end(), used)) {
      section.rows.push_back({rule.name, rule.keys});
    }
  }
  return section;
}

/// Only the first two or three, unless `in_full`.
std::vector<Section> sections_of(const Report& report, std::size_t most_rows, bool in_full) {
  const bool observed = report.mode == "observe";
  std::vector<Section> sections;
  if (observed) sections = {verdict_section(report), routines_section(report, most_rows, in_full)};
  sections.push_back(calls_section(report, most_rows));
  if (std::string waiting = waiting_sentence(report); !observed && !waiting.empty()) {
    std::vector<std::string>& sentences = sections.back().sentences;
    // After the job and its headline.
    sentences.insert(sentences.begin() + 2, std::move(waiting));
  }
  if (in_full) {
    sections.insert(sections.end(), {reasons_section(report), rules_section(report),
                                     learnt_section(report, most_rows)});
  }
  if (in_full && observed) {
    for (Section& section : sample_sections(report)) sections.push_back(std::move(section));
  }
  std::erase_if(sections, [](const Section& s) { return s.sentences.empty() && s.rows.empty(); });
  return sections;
}

/// A page holds nothing of the user's, so an earlier one may go; a policy may have been edited.
void check_output(const std::string& path, const ReportRequest& request) {
  if (path.empty()) return;
  std::string problem = write_problem(path);
  if (problem.empty() && same_file(path, request.report_path)) problem = "it is the report itself";
  if (problem.empty() && !request.force) {
    const std::string start = file_start(path);
    const bool earlier_page = path == request.html_path && start.starts_with(html_start);
    if (!start.empty() && !earlier_page) problem = "it exists; --force replaces it";
  }
  if (!problem.empty()) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", printable(path), problem));
  }
}

}  // namespace

Report read_report(const std::string& path) {
  const std::string text = read_text_file(path, "report", max_report_bytes);
  try {
    return parse_report(text);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", printable(path), error.what()));
  }
}

bool same_file(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() &&
         fs::weakly_canonical(fs::absolute(a)) == fs::weakly_canonical(fs::absolute(b));
}

void show_report(const ReportRequest& request) {
  const Report report = read_report(request.report_path);
  check_output(request.html_path, request);
  check_output(request.policy_path, request);
  if (same_file(request.html_path, request.policy_path)) {
    throw std::runtime_error("the page and the policy need a file each");
  }
  const std::string policy = request.policy_path.empty() ? "" : starting_policy(report);

  const std::vector<Section> sections =
      sections_of(report, request.all ? SIZE_MAX : printed_rows, request.all);
  for (const Section& section : sections) {
    fmt::print("{}{}\n{}", &section == sections.data() ? "" : "\n", section.title,
               to_text(section, "  "));
  }
  if (!request.all) fmt::print("\n--all shows every row, and more tables.\n");
  if (!request.html_path.empty()) {
    replace_file(
        request.html_path,
        report_page(report, request.all ? sections : sections_of(report, page_rows, true)));
    fmt::print("\nWrote the page {}\n", printable(request.html_path));
  }
  if (!request.policy_path.empty()) {
    replace_file(request.policy_path, policy);
    fmt::print("\nWrote the starting policy {}\n", printable(request.policy_path));
  }
}

}  // namespace venturi
