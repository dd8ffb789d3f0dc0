#include "tools/calibrate/request.h"

#include <fmt/format.h>

#include <filesystem>
#include <stdexcept>

#include "config/files.h"
#include "config/text.h"
#include "tools/calibrate/search.h"
#include "tools/command/report.h"

namespace venturi::calibrate {

void Request::judge_as(const Calibration& stored) {
  if (answers.empty()) answers = stored.answers;
  any_count = stored.any_count;
  ignored.insert(ignored.end(), stored.ignored.begin(), stored.ignored.end());
  if (answer_file.empty()) answer_file = stored.answer_file;
  if (!tolerance && !abs_tolerance) {
    tolerance = stored.tolerance;
    abs_tolerance = stored.abs_tolerance;
  }
  if (check.empty()) check = stored.check;
}

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void check_output(const std::string& path, const Request& request) {
  if (path.empty()) return;
  std::string problem = write_problem(path);
  if (problem.empty() && same_file(path, request.answer_file)) problem = "it is the answer file";
  const bool is_extended = same_file(path, request.confirmed_path);
  if (problem.empty() && !request.force && !is_extended && std::filesystem::is_regular_file(path)) {
    problem = "it exists; --force replaces it";
  }
  require(problem.empty(), fmt::format("cannot write {}: {}", printable(path), problem));
}

void check_request(const Request& request) {
  const bool has_tolerance = request.tolerance || request.abs_tolerance;
  if (request.answers.empty()) {
    require(!request.check.empty(),
            "say how to judge a run: give --answer and --tolerance, or --check");
    require(!has_tolerance && request.answer_file.empty(),
            "a tolerance or an answer file needs --answer");
  } else {
    require(has_tolerance, "say how far the answer may move: give --tolerance or --abs-tolerance");
  }
  constexpr int native_runs = 2;
  const int fewest_runs =
      native_runs + Search::fewest_runs + (request.confirmed_path.empty() ? 0 : 1);
  require(request.max_runs >= fewest_runs,
          fmt::format("--max-runs must be {} or more", fewest_runs));
  require(request.timeout_seconds != 0.0, "--timeout must be above zero");
  require(!request.policy_path.empty(), "--output needs a file name");
  require(!same_file(request.policy_path, request.html_path) &&
              !same_file(request.confirmed_path, request.html_path),
          "the page and the policy need a file each");
  check_output(request.policy_path, request);
  check_output(request.html_path, request);
}

}  // namespace venturi::calibrate
