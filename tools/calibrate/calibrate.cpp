#include "tools/calibrate/calibrate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <optional>
#include <utility>

#include "config/files.h"
#include "config/keys.h"
#include "config/settings.h"
#include "config/text.h"
#include "tools/calibrate/findings.h"
#include "tools/calibrate/stored_policy.h"
#include "tools/command/launch.h"
#include "tools/command/report.h"

namespace venturi::calibrate {
namespace {

void say(const std::string& line) {
  fmt::print("{}\n", line);
  static_cast<void>(std::fflush(stdout));
}

/// They would override the keys of every rule that is tried.
void drop_variables() {
  for (const Variable& variable : variables()) {
    const std::string name = variable.environment_name();
    if (!is_set(name.c_str())) continue;
    fmt::print(stderr, "venturi: calibrate ignores {}\n", name);
    unsetenv(name.c_str());
  }
}

const Run& keep(Findings& findings, Run run) {
  findings.runs.push_back(std::move(run));
  say(progress_line(findings));
  return findings.runs.back();
}

/// For a run that has no bound to blame.
void require_answer(const Run& run, std::string_view which, std::string_view if_it_moved) {
  if (run.failure.empty()) return;
  const bool moved = run.deviation && run.deviation->tolerances > 1;
  throw std::runtime_error(fmt::format(
      "{}; no policy was written, and the run's output is in {}",
      moved ? fmt::format("{} by {:.1e}, which is more than the tolerance; give a larger one",
                          if_it_moved, run.deviation->amount)
            : fmt::format("{} fails: {}", which, run.failure),
      printable(run.folder.string())));
}

const Report& keep_native(Runner& runner, Findings& findings, Run observed) {
  const Run& run = keep(findings, std::move(observed));
  require_answer(run, "the native run", "two native runs already differ");
  const Report& report = run.report.value();
  require(report.ranks > 1,
          "the job has one rank: give --launcher the program's own mpiexec, with -n 2 or more");
  require(!report.program.empty() && !is_interpreter(report.program),
          fmt::format("a rule for {} would hold for every script: put the code in a file",
                      in_quotes(report.program)));
  if (findings.runs.size() == 1 && report.machine.nodes < 2) {
    say("All ranks are on one node, so each now counts as a node, and times say nothing.");
    runner.treat_ranks_as_nodes();
    findings.timed = false;
  }
  return report;
}

const Report& run_natively(Runner& runner, Findings& findings) {
  return keep_native(runner, findings, runner.observe());
}

/// Errors mostly cancel, so an answer tends to bear a bound above its own tolerance.
int first_power(const Findings& findings) {
  const std::optional<double> relative =
      findings.request.tolerances().as_fraction(findings.runs.front().answers);
  return int(std::lround(std::log10(relative.value_or(usual_tolerance)))) + 1;
}

/// The whole policy, given the rules for this job.
using PolicyWith = std::function<std::string(std::vector<Rule>)>;

/// After the first native run.
void search(Runner& runner, Findings& findings, const PolicyWith& policy_with) {
  if (findings.runs.size() == 1 || findings.runs.back().trial) run_natively(runner, findings);
  const Report& second = findings.runs.back().report.value();
  const Report& first = findings.runs.front().report.value();
  findings.targets = Targets(
      findings.timed && first.wall_seconds < second.wall_seconds ? first : second, findings.timed);
  say(kinds_line(findings));

  const Targets& targets = findings.targets;
  Search::Options options{.prospects = targets.prospects(),
                          .runs = findings.request.max_runs - int(findings.runs.size()),
                          .first_power = first_power(findings),
                          .wholes = targets.wholes()};
  if (findings.timed) options.native_seconds = native_seconds(findings);
  Search search(std::move(options));
  while (const std::optional<Trial> trial = search.next()) {
    const Run& run =
        keep(findings, runner.run(*trial, policy_with(targets.rules_with(trial->powers))));
    Outcome outcome{.kept_answer = run.failure.empty()};
    if (run.deviation) outcome.tolerances = run.deviation->tolerances;
    if (run.change)
      outcome.tolerances = std::max(outcome.tolerances.value_or(0), run.change->limits);
    if (run.report) {
      outcome.seconds = run.report->wall_seconds;
      outcome.accelerated =
          std::ranges::count(run.report->rows, name(Reason::accelerated), &RowReport::reason) > 0;
    }
    if (run.report && trial->purpose == Purpose::search) {
      outcome.bound_applied = targets.had_bound(*trial, *run.report);
    }
    search.record(outcome);
  }
  findings.conclusion = search.conclusion();
  if (search.conclusion().kind == Conclusion::Kind::lossless_fails) {
    require_answer(findings.runs.back(), "the lossless run",
                   "another order of additions alone moves the answer");
  }
}

std::string new_policy(const std::string& tables, const std::vector<Rule>& rules) {
  std::string text = fmt::format("version = {}\n{}", policy_version, tables);
  for (const Rule& rule : rules) text += '\n' + to_toml(rule);
  return text;
}

std::string calibrate_anew(Runner& runner, Findings& findings) {
  const std::string program = run_natively(runner, findings).program;
  search(runner, findings, [](const std::vector<Rule>& rules) { return new_policy("", rules); });
  Calibration calibration = findings.request;
  calibration.program = program;
  calibration.command = runner.command_line();
  calibration.any_count = runner.any_count();
  return "# Written by `venturi calibrate`.\n" + comments(findings) +
         new_policy("\n# For `venturi calibrate --confirm`.\n" + to_toml(calibration),
                    concluded_rules(findings));
}

/// Fills in what the flags leave open. Returns the program that this was stored for, if any.
std::string judge_as_stored(Request& request, const StoredPolicy& stored) {
  const Calibration* const calibration = stored.calibration_for(request.words);
  const std::string path = printable(request.confirmed_path);
  require(stored.has_calibrations() || stored.has_job_ranks(),
          path +
              " has no job_ranks and stores no answer, like those that Venturi 0.2 wrote, so "
              "its bounds apply untried to jobs of every size. Calibrate again, with --answer "
              "and --tolerance and without --confirm");
  if (calibration == nullptr) {
    require(!request.answers.empty() || !request.check.empty(),
            path + " stores no answer for this command: give --answer and --tolerance, or --check");
    return {};
  }
  request.judge_as(*calibration);
  if (!request.check.empty()) say("Each run is checked by: " + printable(request.check));
  return calibration->program;
}

/// All sites of a rule share its sizes. So if any was not reached, this size gets rules of its own.
std::string with_tried_sites(const StoredPolicy& stored, std::vector<Rule> rules, const Job& job,
                             const Report& report) {
  bool all_tried = true;
  for (Rule& rule : rules) {
    for (const Place& place : drop_untried_sites(rule, report)) {
      say(fmt::format("The bound for {} reached no call, so it was not tried on {} ranks.",
                      to_text(place), job.ranks));
      all_tried = false;
    }
    rule.job_ranks = std::vector{job.ranks};
  }
  return all_tried ? stored.with_size(rules, job) : stored.with_own_rules(rules, job);
}

/// The policy with this job's size added, if its bounds keep the answer.
std::optional<std::string> try_stored_bounds(Runner& runner, Findings& findings,
                                             const StoredPolicy& stored, const Job& job) {
  std::vector<Rule> rules = stored.rules_to_try(job);
  const auto has_bound = [](const Rule& rule) { return rule.states_loss_anywhere(); };
  if (std::ranges::none_of(rules, has_bound)) {
    say(fmt::format("The policy has no bound to try on {} ranks. Searching for one.", job.ranks));
    return std::nullopt;
  }
  Run run = runner.run({Purpose::stored}, stored.with_size(rules, job));
  std::optional<Run> second_native;
  if (run.fails_by_other_number()) {
    // Only a second native run can tell a time from a result.
    second_native = runner.observe();
    if (second_native->failure.empty()) runner.compare_other_numbers(run);
  }
  keep(findings, run);
  if (second_native) keep_native(runner, findings, std::move(*second_native));
  if (!run.failure.empty()) {
    say(fmt::format("The stored bounds do not hold on {} ranks. Searching again for that size.",
                    job.ranks));
    return std::nullopt;
  }
  const bool has_sites = std::ranges::any_of(rules, [](const Rule& r) { return !r.sites.empty(); });
  std::erase_if(rules, [&](const Rule& rule) {
    if (!has_bound(rule) || had_bound(rule, run.report.value())) return false;
    say(fmt::format("The bound of rule {} reached no call, so it was not tried on {} ranks.",
                    in_quotes(rule.name), job.ranks));
    return true;
  });
  if (has_sites && std::ranges::none_of(rules, has_bound)) {
    say("The program was rebuilt, or calls MPI from other places at this size. Searching again.");
    return std::nullopt;
  }
  require(std::ranges::any_of(rules, has_bound),
          "no bound reached a call, so nothing was confirmed and no policy was written; an input "
          "with larger messages may reach them");
  return with_tried_sites(stored, std::move(rules), job, run.report.value());
}

std::string confirm(Runner& runner, Findings& findings, const StoredPolicy& stored,
                    const std::string& stored_program) {
  const Report native = run_natively(runner, findings);
  const Job job{native.program, native.ranks};
  // A calibration that found no gain has left no rule.
  require(stored.has_job_ranks(job.program) ||
              (stored_program == job.program && !stored.has_rules(job.program)),
          fmt::format("{} has no rule with job_ranks for {}, the program of this job",
                      printable(findings.request.confirmed_path), in_quotes(job.program)));
  if (const auto extended = try_stored_bounds(runner, findings, stored, job)) {
    return stored.with_ending(*extended, comments(findings));
  }
  const auto policy_with = [&](std::vector<Rule> rules) {
    if (rules.empty()) {
      // It keeps the rules of other sizes, and the advice to confirm them, out of such a job.
      Rule& none = rules.emplace_back(rule_for_job(native));
      none.name = "no-rules";
      none.match.collectives.bits = 0;
    }
    return stored.with_own_rules(rules, job);
  };
  search(runner, findings, policy_with);
  return stored.with_ending(policy_with(concluded_rules(findings)), comments(findings));
}

/// The copy in the runs' folder keeps the result if the file has appeared, or has been edited, in
/// the meantime.
void save(const std::string& text, const std::filesystem::path& copy, const std::string& path,
          const Request& request, const std::optional<StoredPolicy>& stored) {
  replace_file(copy, text);
  check_output(path, request);
  require(!stored || !same_file(path, request.confirmed_path) ||
              read_text_file(path, "policy", max_policy_bytes) == stored->text(),
          fmt::format("{} was edited during the runs, and is left as it is; the result is in {}",
                      printable(path), printable(copy.string())));
  replace_file(path, text);
}

}  // namespace

void calibrate(Request request) {
  std::optional<StoredPolicy> stored;
  std::string stored_program;
  if (const std::string& path = request.confirmed_path; !path.empty()) {
    stored.emplace(read_text_file(path, "policy", max_policy_bytes), path);
    stored_program = judge_as_stored(request, *stored);
  }
  check_request(request);
  drop_variables();
  Runner runner(request);
  say(fmt::format("Each run's output is kept in {}", printable(runner.folder().string())));
  Findings findings{request};
  const std::string policy = stored ? confirm(runner, findings, *stored, stored_program)
                                    : calibrate_anew(runner, findings);

  say(fmt::format("\n{}\n{}", to_text(runs_table(findings), ""), verdict(findings)));
  for (const std::string& note : notes(findings)) say(note);
  for (const std::string& warning : warnings(findings)) say(warning);
  save(policy, runner.folder() / "policy.toml", request.policy_path, request, stored);
  say("Wrote the policy " + printable(request.policy_path));
  if (request.html_path.empty()) return;
  save(page(findings), runner.folder() / "page.html", request.html_path, request, stored);
  say("Wrote the page " + printable(request.html_path));
}

}  // namespace venturi::calibrate
