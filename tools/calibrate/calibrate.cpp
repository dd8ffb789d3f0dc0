#include "tools/calibrate/calibrate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "config/files.h"
#include "config/settings.h"
#include "config/text.h"
#include "tools/calibrate/findings.h"
#include "tools/command/launch.h"
#include "tools/command/report.h"

namespace venturi::calibrate {
namespace {

constexpr int native_runs = 2;

void say(const std::string& line) {
  fmt::print("{}\n", line);
  static_cast<void>(std::fflush(stdout));
}

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void check_output(const std::string& path, const Request& request) {
  if (path.empty()) return;
  std::string problem = write_problem(path);
  if (problem.empty() && same_file(path, request.answer_file)) problem = "it is the answer file";
  if (problem.empty() && !request.force && std::filesystem::is_regular_file(path)) {
    problem = "it exists; --force replaces it";
  }
  require(problem.empty(), fmt::format("cannot write {}: {}", printable(path), problem));
}

void check_request(const Request& request) {
  const bool has_tolerance = request.tolerance.relative || request.tolerance.absolute;
  if (request.answers.empty()) {
    require(!request.check.empty(),
            "say how to judge a run: give --answer and --tolerance, or --check");
    require(!has_tolerance && request.answer_file.empty(),
            "a tolerance or an answer file needs --answer");
  } else {
    require(has_tolerance, "say how far the answer may move: give --tolerance or --abs-tolerance");
  }
  constexpr int fewest_runs = native_runs + Search::fewest_runs;
  require(request.max_runs >= fewest_runs,
          fmt::format("--max-runs must be {} or more", fewest_runs));
  require(request.timeout_seconds != 0.0, "--timeout must be above zero");
  require(!request.policy_path.empty(), "--output needs a file name");
  require(!same_file(request.policy_path, request.html_path),
          "the page and the policy need a file each");
  check_output(request.policy_path, request);
  check_output(request.html_path, request);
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

void run_natively(Runner& runner, Findings& findings) {
  for (int i = 0; i < native_runs; ++i) {
    const Run& run = keep(findings, runner.observe());
    require_answer(run, "the native run", "two native runs already differ");
    require(run.report->ranks > 1,
            "the job has one rank: give --launcher the program's own mpiexec, with -n 2 or more");
    if (i > 0 || run.report->machine.nodes > 1) continue;
    say("All ranks are on one node, so each now counts as a node, and times say nothing.");
    runner.treat_ranks_as_nodes();
    findings.timed = false;
  }
  const Report& first = findings.runs.front().report.value();
  const Report& second = findings.runs.back().report.value();
  findings.kinds = find_kinds(
      findings.timed && first.wall_seconds < second.wall_seconds ? first : second, findings.timed);
  say(kinds_line(findings));
}

/// Errors mostly cancel, so an answer tends to bear a bound above its own tolerance.
int first_power(const Findings& findings) {
  constexpr double usual_tolerance = 1e-7;
  const Tolerance& tolerance = findings.request.tolerance;
  double relative = tolerance.relative.value_or(0);
  const std::vector<double>& answers = findings.runs.front().answers;
  if (!answers.empty())
    relative = std::max(relative, tolerance.absolute.value_or(0) / std::abs(answers.front()));
  return int(std::lround(std::log10(std::isnormal(relative) ? relative : usual_tolerance))) + 1;
}

void search(Runner& runner, Findings& findings) {
  Search::Options options{
      {}, findings.request.max_runs - native_runs, first_power(findings), findings.timed};
  for (const Kind& kind : findings.kinds) options.prospects.push_back(kind.prospect);
  Search search(std::move(options));
  while (const std::optional<Trial> trial = search.next()) {
    const Run& run = keep(findings, runner.run(*trial, policy_text(findings.kinds, trial->powers)));
    Outcome outcome{.kept_answer = run.failure.empty()};
    if (run.deviation) outcome.tolerances = run.deviation->tolerances;
    if (run.report) outcome.seconds = run.report->wall_seconds;
    // A bound must beat native MPI too.
    if (trial->purpose == Purpose::lossless) {
      outcome.seconds = std::min(outcome.seconds, native_seconds(findings));
    }
    if (run.report && trial->purpose == Purpose::search) {
      outcome.bound_applied = had_bound(findings.kinds.at(trial->kind), *run.report);
    }
    search.record(outcome);
  }
  findings.conclusion = search.conclusion();
  if (findings.conclusion.kind == Conclusion::Kind::lossless_fails) {
    require_answer(findings.runs.back(), "the lossless run",
                   "another order of additions alone moves the answer");
  }
}

/// The copy in the runs' folder keeps the result if the file has appeared in the meantime.
void save(const std::string& text, const std::filesystem::path& copy, const std::string& path,
          const Request& request) {
  replace_file(copy, text);
  check_output(path, request);
  replace_file(path, text);
}

}  // namespace

void calibrate(const Request& request) {
  check_request(request);
  drop_variables();
  Runner runner(request);
  say(fmt::format("Each run's output is kept in {}", printable(runner.folder().string())));
  Findings findings{request};
  run_natively(runner, findings);
  search(runner, findings);

  say(fmt::format("\n{}\n{}", to_text(runs_table(findings), ""), verdict(findings)));
  for (const std::string& warning : warnings(findings)) say(warning);
  save(commented_policy(findings), runner.folder() / "policy.toml", request.policy_path, request);
  say("Wrote the policy " + printable(request.policy_path));
  if (request.html_path.empty()) return;
  save(page(findings), runner.folder() / "page.html", request.html_path, request);
  say("Wrote the page " + printable(request.html_path));
}

}  // namespace venturi::calibrate
