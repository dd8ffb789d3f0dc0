#include "tools/calibrate/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <utility>

#include "config/files.h"
#include "config/report/describe.h"
#include "config/text.h"
#include "tools/command/report.h"

namespace venturi::calibrate {
namespace {

namespace fs = std::filesystem;

/// A run may take so many times as long as a native one, and a little more for a short one.
constexpr double slowest_factor = 4;
constexpr double spare_seconds = 5;

/// Answers are looked for in so much of a file's end.
constexpr std::streamoff most_searched_bytes = 256 << 20;

/// Empty if there is no such file.
std::string end_of(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return {};
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff size = std::clamp<std::streamoff>(file.tellg(), 0, most_searched_bytes);
  std::string text(std::size_t(size), '\0');
  file.seekg(-size, std::ios::end).read(text.data(), size);
  text.resize(std::size_t(file.gcount()));
  return text;
}

/// A file that the program writes or appends to. An earlier run's answer there must not count.
class AnswerFile {
 public:
  explicit AnswerFile(fs::path path)
      : path_(std::move(path)), time_(time()), text_(end_of(path_)) {}

  [[nodiscard]] std::string new_text() const {
    const std::string text = end_of(path_);
    if (text.size() > text_.size() && text_.ends_with('\n') && text.starts_with(text_)) {
      return text.substr(text_.size());
    }
    return time() == time_ && text == text_ ? "" : text;
  }

 private:
  [[nodiscard]] fs::file_time_type time() const {
    std::error_code absent;
    return fs::last_write_time(path_, absent);
  }

  fs::path path_;
  fs::file_time_type time_;
  std::string text_;
};

/// Beside the policy, where the ranks are likely to see it too. No earlier folder is touched.
fs::path make_folder(const std::string& policy_path) {
  const fs::path stem = policy_path == "/dev/null" ? fs::path("calibrated")
                                                   : fs::path(policy_path).replace_extension();
  for (int number = 1;; ++number) {
    fs::path folder = stem.string() + (number == 1 ? ".runs" : fmt::format(".runs-{}", number));
    if (!fs::exists(fs::symlink_status(folder)) && fs::create_directory(folder)) return folder;
  }
}

/// A terminal cannot be read again for each run, so the runs get no input from one.
fs::path save_input(const fs::path& folder) {
  std::error_code closed;
  const fs::file_status input = fs::status("/dev/stdin", closed);
  if (!fs::is_regular_file(input) && !fs::is_fifo(input)) return "/dev/null";
  if (fs::is_fifo(input)) {
    fmt::print(stderr, "venturi: reading the program's input from a pipe; </dev/null gives none\n");
  }
  fs::path path = folder / "input";
  std::ofstream file(path, std::ios::binary);
  std::copy(std::istreambuf_iterator<char>(std::cin), {}, std::ostreambuf_iterator<char>(file));
  if (!file.flush()) throw std::runtime_error("cannot write " + printable(path.string()));
  return path;
}

std::vector<Pattern> ignored_lines(const Request& request) {
  std::vector<Pattern> patterns;
  patterns.reserve(request.ignored.size());
  for (const std::string& text : request.ignored) patterns.emplace_back(text, Pattern::Use::ignore);
  return patterns;
}

/// The answer file's is empty if none was named.
std::vector<std::string> texts_of(const Run& run) {
  std::vector<std::string> texts;
  for (const char* name : {"stdout", "stderr", "answer-file"})
    texts.push_back(end_of(run.folder / name));
  return texts;
}

bool has_bound(const Run& run) { return run.trial && run.trial->purpose != Purpose::lossless; }

std::string failure_of(const Exit& exit, const fs::path& errors) {
  if (exit.timed_out) return "stopped after " + rough_time(exit.seconds);
  if (exit.status == 0) return {};
  constexpr int first_of_the_shell = 126;
  constexpr int first_signal = 128;
  std::string failure = fmt::format("exit status {}", exit.status);
  if (exit.status >= first_of_the_shell && exit.status < first_signal) {
    const std::string start = file_start(errors);
    failure += ", " + in_quotes(start.substr(0, start.find('\n')));
  }
  return failure;
}

}  // namespace

Runner::Runner(const Request& request)
    : request_(request),
      launcher_(split_words(request.launcher)),
      patterns_(request.answers.begin(), request.answers.end()),
      ignored_(ignored_lines(request)),
      any_count_(request.any_count),
      folder_(make_folder(request.policy_path)),
      input_(save_input(folder_)) {}

std::string Runner::command_line() const {
  std::error_code gone;
  const fs::path input = fs::canonical("/dev/stdin", gone);
  const bool is_file = fs::is_regular_file(input, gone);
  return join_words(request_.words) + (is_file ? " <" + join_words({input}) : "");
}

Run Runner::begin_run() {
  Run run{.folder = folder_ / std::to_string(++runs_)};
  fs::create_directory(run.folder);
  return run;
}

Run Runner::observe() {
  Run run = begin_run();
  const Exit exit = launch(run, {"--mode", "observe"}, request_.timeout_seconds);
  slowest_native_seconds_ = std::max(slowest_native_seconds_, exit.seconds);
  if (!reference_) reference_ = run;
  native_non_finite_ = {std::max(native_non_finite_.nans, run.non_finite.nans),
                        std::max(native_non_finite_.infinities, run.non_finite.infinities)};
  return run;
}

Run Runner::run(const Trial& trial, const std::string& policy) {
  Run run = begin_run();
  run.trial = trial;
  const fs::path path = fs::absolute(run.folder / "policy.toml");
  replace_file(path, policy);
  launch(
      run, {"--policy", path},
      request_.timeout_seconds.value_or(slowest_factor * slowest_native_seconds_ + spare_seconds));
  return run;
}

Exit Runner::launch(Run& run, const std::vector<std::string>& flags, std::optional<double> limit) {
  const fs::path report = fs::absolute(run.folder / "report.json");
  Command command{launcher_, input_, run.folder / "stdout", run.folder / "stderr", limit};
  std::vector<std::string>& words = command.words;
  // Flags, unlike variables, reach the ranks under every launcher.
  words.insert(words.end(), {fs::read_symlink("/proc/self/exe"), "run", "--report", report});
  words.insert(words.end(), flags.begin(), flags.end());
  if (ranks_as_nodes_) words.emplace_back("--ranks-as-nodes=true");
  words.emplace_back("--");
  words.insert(words.end(), request_.words.begin(), request_.words.end());
  replace_file(run.folder / "command", join_words(words) + '\n');

  const AnswerFile answer_file(request_.answer_file);
  const Exit exit = run_to_end(command);
  if (!request_.answer_file.empty()) {
    replace_file(run.folder / "answer-file", answer_file.new_text());
  }
  run.failure = failure_of(exit, command.errors);
  if (!run.failure.empty()) return exit;
  if (fs::exists(report)) run.report = read_report(report);
  std::vector<std::string> texts = texts_of(run);
  for (const std::string& text : texts) run.non_finite.count_in(text);
  run.failure = read_answers(
      run, request_.answer_file.empty() ? std::span(texts).first(2) : std::span(texts).last(1));
  if (run.failure.empty() && reference_) run.failure = compare_with_native(run);
  if (run.failure.empty() && !request_.check.empty()) run.failure = run_check(run);
  if (run.failure.empty() && !run.report) {
    run.failure = "no report, which rank 0 writes in MPI_Finalize if it can see this folder";
  }
  if (has_bound(run)) {
    // Even after a failure they tell the search how far off it is.
    if (run.failure.empty() || run.deviation) compare_other_numbers(run, texts);
  } else if (run.failure.empty()) {
    learn_other_numbers(run, std::move(texts));
  }
  return exit;
}

void Runner::learn_other_numbers(const Run& run, std::vector<std::string> texts) {
  if (!native_output_) {
    const auto is_ignored = [this](std::string_view line) {
      return std::ranges::any_of(ignored_, [&](const Pattern& pattern) {
        return pattern.matches(std::string(line)).count > 0;
      });
    };
    native_output_.emplace(
        std::move(texts),
        NumberLimits{request_.tolerances().as_fraction(run.answers), run.answers, is_ignored});
  } else if (run.trial) {
    native_output_->learn_from_lossless(texts);
  } else {
    native_output_->learn_from_native(texts);
  }
}

void Runner::compare_other_numbers(Run& run) const { compare_other_numbers(run, texts_of(run)); }

void Runner::compare_other_numbers(Run& run, std::span<const std::string> texts) const {
  if (run.fails_by_other_number()) run.failure.clear();
  run.change = native_output_.value().largest_change(texts);
  if (run.failure.empty() && run.change && run.change->limits > 1)
    run.failure = run.change->message;
}

std::string Runner::read_answers(Run& run, std::span<const std::string> texts) const {
  for (const Pattern& pattern : patterns_) {
    Pattern::Matches found;
    for (const std::string& text : texts) {
      if (found.count == 0) found = pattern.matches(text);
    }
    const std::optional<std::string>& match = found.last;
    if (!match) {
      const bool has_brackets = std::ranges::count(pattern.text(), '(') > 1;
      return fmt::format("no answer, since nothing matches {}{}", in_quotes(pattern.text()),
                         has_brackets ? "; a bracket in the output needs a backslash" : "");
    }
    const std::optional<double> number = read_number(*match);
    if (!number) return fmt::format("no answer, since {} is not a number", in_quotes(*match));
    run.answers.push_back(*number);
    run.last_digits.push_back(last_digit(*match));
    run.counts.push_back(found.count);
  }
  return {};
}

std::string Runner::compare_with_native(Run& run) {
  if (!patterns_.empty()) {
    run.deviation = deviation(run.answers, reference_.value().answers, request_.tolerances());
  }
  if (run.trial && run.non_finite.nans > native_non_finite_.nans) {
    return "it prints more NaNs than a native run";
  }
  if (run.trial && run.non_finite.infinities > native_non_finite_.infinities) {
    return "it prints more infinities than a native run";
  }
  if (run.deviation && run.deviation->tolerances > 1) return "beyond the tolerance";
  return compare_counts(run);
}

/// A run that stops early leaves an earlier line as its last match.
std::string Runner::compare_counts(const Run& run) {
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    const std::string& pattern = patterns_[i].text();
    const std::size_t native = reference_.value().counts.at(i);
    if (run.counts.at(i) == native || std::ranges::count(any_count_, pattern) > 0) continue;
    if (has_bound(run)) {
      return fmt::format("matches of {}: {}, and natively {}", in_quotes(pattern), run.counts[i],
                         native);
    }
    any_count_.push_back(pattern);
  }
  return {};
}

std::string Runner::run_check(const Run& run) const {
  const fs::path output = fs::absolute(run.folder / "stdout");
  const fs::path native = reference_ ? fs::absolute(reference_->folder / "stdout") : output;
  const Command command{{"/bin/sh", "-c", request_.check, "check", output, native},
                        output,
                        run.folder / "check.stdout",
                        run.folder / "check.stderr",
                        request_.timeout_seconds};
  const std::string failure = failure_of(run_to_end(command), command.errors);
  return failure.empty() ? "" : "the check fails: " + failure;
}

}  // namespace venturi::calibrate
