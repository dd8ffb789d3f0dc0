#include "tools/calibrate/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/report/samples.h"
#include "config/text.h"
#include "tools/command/call_sites.h"
#include "tools/command/html.h"

namespace venturi::calibrate {
namespace {

const Report& observed(const Findings& findings) { return findings.runs.front().report.value(); }

bool gains_nothing(const Findings& findings) {
  return findings.timed && !findings.conclusion.value().speedup;
}

bool is_for(const Run& run, Purpose purpose) { return run.trial && run.trial->purpose == purpose; }

/// For a bounded conclusion, which the last confirming run has tried.
Targets::Tried confirmed_bounds(const Findings& findings) {
  const auto run = std::find_if(findings.runs.rbegin(), findings.runs.rend(),
                                [](const Run& r) { return is_for(r, Purpose::confirm); });
  return findings.targets.tried_in(run->report.value(), findings.conclusion.value().powers);
}

std::string settings_of(const Findings& findings, const Run& run) {
  if (is_for(run, Purpose::stored)) return "as stored";
  return run.trial ? findings.targets.bounds_text(run.trial->powers) : "native";
}

std::string deviation_of(const Run& run) {
  if (!run.deviation) return "-";
  return run.deviation->amount == 0 ? "0" : fmt::format("{:.1e}", run.deviation->amount);
}

std::string result_of(const Run& run) {
  if (!run.failure.empty()) return "fails: " + run.failure;
  return is_for(run, Purpose::confirm) || is_for(run, Purpose::stored) ? "confirmed" : "passes";
}

double bytes_in(const Run& run, std::uint64_t RowReport::*member) {
  double bytes = 0;
  if (!run.report) return bytes;
  for (const RowReport& row : run.report->rows) bytes += double(row.*member);
  return bytes;
}

/// A report has no bytes for the calls that stayed native, so those are taken from the run in
/// which Venturi took the most.
std::string wire_of(const Findings& findings, const Run& run) {
  const double taken = bytes_in(run, &RowReport::raw_bytes);
  double raw = taken;
  for (const Run& other : findings.runs) {
    if (other.failure.empty()) raw = std::max(raw, bytes_in(other, &RowReport::raw_bytes));
  }
  if (!run.report || raw == 0) return "-";
  const double wire = raw - taken + bytes_in(run, &RowReport::wire_bytes);
  return fmt::format("{} ({:.0f}%)", rough_size(wire), 100 * wire / raw);
}

std::string why_lossless(const Findings& findings) {
  const Conclusion& conclusion = findings.conclusion.value();
  if (conclusion.kind == Conclusion::Kind::bound_no_faster) {
    return fmt::format("range_error {} keeps the answer but saves no more time than the runs vary",
                       findings.targets.bounds_text(conclusion.powers));
  }
  const auto failed = [](const Run& run) { return !run.failure.empty(); };
  if (std::ranges::any_of(findings.runs, failed)) {
    return "no bound that gains was found to keep the answer with a margin";
  }
  if (findings.targets.kinds().empty())
    return "no large call between nodes carries a notable share of the run";
  if (std::ranges::none_of(findings.targets.kinds(), &Kind::has_floating_data)) {
    return "no bound can apply, since the data is integers, or bytes that do not look like reals, "
           "or is reduced by an op that must be exact";
  }
  const auto searched = [](const Run& run) { return is_for(run, Purpose::search); };
  return std::ranges::any_of(findings.runs, searched) ? "the bound reached none of the calls"
                                                      : "no bound is expected to save time";
}

std::string tolerance_text(const Tolerance& tolerance) {
  std::vector<std::string> parts;
  if (tolerance.relative) parts.push_back(fmt::format("{:g} of itself", *tolerance.relative));
  if (tolerance.absolute) parts.push_back(fmt::format("{:g}", *tolerance.absolute));
  return fmt::format("{}", fmt::join(parts, " or "));
}

Section evidence(const Findings& findings) {
  const Request& request = findings.request;
  const Report& report = observed(findings);
  Section section{.title = "How it was found"};
  section.sentences = {
      fmt::format("It was found on this input and on {} ranks, under {}. Calibrate again for a "
                  "different problem. `venturi calibrate --confirm` adds another size.",
                  report.ranks, report.mpi),
      "Program: " + join_words(request.words), "Launcher: " + printable(request.launcher)};
  for (std::size_t i = 0; i < request.answers.size(); ++i) {
    section.sentences.push_back(fmt::format(
        "Answer: {} is {} natively, and may move by {}.", join_words({request.answers[i]}),
        findings.runs.front().answers.at(i), tolerance_text(request.tolerances())));
  }
  if (!request.answer_file.empty())
    section.sentences.push_back("Answer file: " + printable(request.answer_file));
  for (const std::string& pattern : request.ignored) {
    section.sentences.push_back("Ignored lines: " + join_words({pattern}));
  }
  if (!request.check.empty()) section.sentences.push_back("Check: " + printable(request.check));
  if (findings.conclusion) section.sentences.push_back(kinds_line(findings));
  for (std::string& note : notes(findings)) section.sentences.push_back(std::move(note));
  for (std::string& warning : warnings(findings)) section.sentences.push_back(std::move(warning));
  return section;
}

/// A curve for each kind, of the runs that searched for its bound, and one of the confirming runs.
template <class Value>
std::vector<Curve> curves_of(const Findings& findings, Value value) {
  std::vector<Curve> curves;
  for (const Kind& kind : findings.targets.kinds()) curves.push_back({kind.name});
  Curve confirming{"the final policy"};
  for (const Run& run : findings.runs) {
    if (!run.trial || is_for(run, Purpose::lossless) || is_for(run, Purpose::stored)) continue;
    const Powers& powers = run.trial->powers;
    const bool searches = run.trial->purpose == Purpose::search;
    const int power =
        (searches ? powers.at(run.trial->target) : *std::ranges::max_element(powers)).value();
    (searches ? curves.at(findings.targets.kind_of(run.trial->target)) : confirming)
        .points.push_back({power_of_ten(power), value(run)});
  }
  curves.push_back(confirming);
  return curves;
}

std::string plots(const Findings& findings) {
  const Tolerance tolerance = findings.request.tolerances();
  const auto deviation = [](const Run& run) { return run.deviation ? run.deviation->amount : 0; };
  const auto seconds = [](const Run& run) { return run.report ? run.report->wall_seconds : 0; };
  std::vector<Level> times{{"native", std::ranges::min(native_seconds(findings))}};
  const auto is_lossless = [](const Run& run) { return is_for(run, Purpose::lossless); };
  if (const auto run = std::ranges::find_if(findings.runs, is_lossless);
      run != findings.runs.end()) {
    times.push_back({"lossless", seconds(*run)});
  }
  return line_plot({"range_error",
                    "deviation of the answer",
                    10,
                    curves_of(findings, deviation),
                    {{"tolerance", tolerance.relative.value_or(tolerance.absolute.value_or(0))}}}) +
         line_plot({"range_error", findings.timed ? "seconds" : "seconds on one node", std::nullopt,
                    curves_of(findings, seconds), times});
}

}  // namespace

std::vector<double> native_seconds(const Findings& findings) {
  std::vector<double> seconds;
  for (const Run& run : findings.runs) {
    if (!run.trial) seconds.push_back(run.report.value().wall_seconds);
  }
  return seconds;
}

std::string progress_line(const Findings& findings) {
  const Run& run = findings.runs.back();
  std::string line = fmt::format("Run {}, {}: ", findings.runs.size(), settings_of(findings, run));
  if (run.report) line += rough_time(run.report->wall_seconds) + ", ";
  if (run.deviation) {
    line += fmt::format("deviation {}, ", deviation_of(run));
  } else if (!run.answers.empty()) {
    line += fmt::format("answer {}, ", fmt::join(run.answers, " and "));
  }
  return line + result_of(run);
}

std::string kinds_line(const Findings& findings) {
  std::vector<std::string> shares;
  for (const Kind& kind : findings.targets.kinds()) {
    shares.push_back(fmt::format("{} {:.0f}%{}", kind.name, 100 * kind.share,
                                 kind.has_floating_data ? "" : " (not floating, so lossless)"));
  }
  if (shares.empty()) shares = {"none"};
  return fmt::format("Large calls between {}: {}.",
                     findings.timed ? "nodes, by share of the run" : "ranks, by share of the bytes",
                     fmt::join(shares, ", "));
}

Section runs_table(const Findings& findings) {
  Section section{.title = "The runs",
                  .headings = {"run", "range_error", "deviation", "on the wire", "time",
                               "other number that moved most", "result"}};
  for (const Run& run : findings.runs) {
    section.rows.push_back({std::to_string(section.rows.size() + 1), settings_of(findings, run),
                            deviation_of(run), wire_of(findings, run),
                            run.report ? rough_time(run.report->wall_seconds) : "-",
                            run.change ? run.change->summary : "-", result_of(run)});
  }
  return section;
}

std::string verdict(const Findings& findings) {
  const Report& report = observed(findings);
  if (!findings.conclusion) {
    return fmt::format("With the stored bounds, {} keeps its answer on {} ranks.", report.program,
                       report.ranks);
  }
  const Conclusion& conclusion = *findings.conclusion;
  const std::string speed =
      fmt::format("runs {:.2f} times as fast as native", conclusion.speedup.value_or(1));
  if (gains_nothing(findings)) {
    return fmt::format("Nothing gains here, so the policy has no rules for {} ranks: {}.",
                       report.ranks, why_lossless(findings));
  }
  if (conclusion.kind == Conclusion::Kind::bounded) {
    return fmt::format("With range_error {}, {} keeps its answer{}.",
                       findings.targets.bounds_text(conclusion.powers), report.program,
                       findings.timed ? " and " + speed : "; one node cannot tell what that gains");
  }
  return fmt::format("The policy is lossless on {} ranks{}: {}.", report.ranks,
                     findings.timed ? ", and " + speed : "", why_lossless(findings));
}

std::vector<std::string> notes(const Findings& findings) {
  if (!findings.conclusion || findings.conclusion->kind != Conclusion::Kind::bounded) return {};
  std::vector<std::string> sentences = findings.targets.notes(findings.conclusion->powers);
  for (const Place& place : confirmed_bounds(findings).places_left_out) {
    sentences.push_back(fmt::format(
        "The bound for {} applied to no call, so the policy leaves that routine lossless.",
        short_name(place)));
  }
  return sentences;
}

std::vector<std::string> warnings(const Findings& findings) {
  std::vector<std::string> sentences;
  if (std::ranges::any_of(findings.runs, &Run::fails_by_other_number)) {
    sentences.emplace_back(
        "A bound was rejected because it changed a line other than the answer, which the table "
        "quotes. If that line does not matter to you, give --ignore REGEX.");
  }
  if (findings.conclusion && findings.conclusion->kind != Conclusion::Kind::bounded)
    return sentences;
  const Run& native = findings.runs.front();
  for (std::size_t i = 0; i < native.answers.size(); ++i) {
    if (native.last_digits.at(i) <= findings.request.tolerances().around(native.answers[i]))
      continue;
    sentences.push_back(fmt::format(
        "Warning: the answer {} is printed in steps of {:g}, so a smaller change beyond the "
        "tolerance would not show. Print more digits.",
        native.answers[i], native.last_digits[i]));
  }
  const auto moved = [](const Run& run) {
    return !run.failure.empty() || (run.deviation && run.deviation->amount > 0);
  };
  if (findings.conclusion && !native.answers.empty() &&
      std::ranges::none_of(findings.runs, moved)) {
    sentences.emplace_back(
        "Warning: no bound moved the answer at all. Make sure that it depends on what the ranks "
        "exchange.");
  }
  return sentences;
}

std::string comments(const Findings& findings) {
  return fmt::format("# {}\n#\n{}#\n{}", verdict(findings), to_text(evidence(findings), "# "),
                     to_text(runs_table(findings), "# "));
}

std::vector<Rule> concluded_rules(const Findings& findings) {
  if (gains_nothing(findings)) return {};
  const Conclusion& conclusion = findings.conclusion.value();
  if (conclusion.kind == Conclusion::Kind::bounded) return confirmed_bounds(findings).rules;
  return findings.targets.rules_with(Powers(conclusion.powers.size()));
}

std::string page(const Findings& findings) {
  Section runs = runs_table(findings);
  runs.sentences = {
      "A run with no deviation, or with no answer, has no point in the plot of deviations."};
  const std::array sections{Section{"Verdict", {verdict(findings)}}, runs, evidence(findings)};
  return html_page(observed(findings).program, sections,
                   [&](const Section&) { return findings.conclusion ? plots(findings) : ""; });
}

}  // namespace venturi::calibrate
