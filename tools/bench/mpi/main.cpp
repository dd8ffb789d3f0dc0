// The MPI program behind `venturi bench` and `venturi tune`.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "config/files.h"
#include "config/policy_file.h"
#include "config/settings.h"
#include "config/text.h"
#include "tools/bench/mpi/control_variables.h"
#include "tools/bench/mpi/native_settings.h"
#include "tools/bench/mpi/race.h"
#include "tools/bench/tuning.h"

namespace venturi::bench {
namespace {

/// Long enough to outlast what a network buffers, or lets through in a burst.
constexpr double tuning_sample_seconds = 0.01;

constexpr double searching_share = 0.6;

void print(const Job& job, std::FILE* stream, const std::string& text) {
  if (job.rank() != 0) return;
  fmt::print(stream, "{}", text);
  static_cast<void>(std::fflush(stream));
}

Configuration configure(const Job& job, const Control& control, const Request& request) {
  Configuration configuration{mpi_version(), job.ranks(), job.nodes(), {}, request};
  configuration.init_seconds = largest_of_all(job.init_seconds());
  configuration.venturi_init_seconds =
      largest_of_all(std::chrono::duration<double>(control.traffic().init_time).count());
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with("VENTURI_")) {
      configuration.variables.emplace_back(*variable);
    }
  }
  std::sort(configuration.variables.begin(), configuration.variables.end());
  return configuration;
}

void check_output(const std::string& path, bool force) {
  if (const std::string problem = write_problem(path); !problem.empty()) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", printable(path), problem));
  }
  if (!force && std::filesystem::is_regular_file(path)) {
    throw std::runtime_error(fmt::format("{} exists; --force replaces it", printable(path)));
  }
}

/// Only the first rank writes.
void save(const Job& job, const Request& request, const std::function<std::string()>& text) {
  if (request.output.empty()) return;
  job.together([&] {
    if (job.rank() == 0) replace_file(request.output, text());
  });
}

bool run_bench(const Arena& arena, const Configuration& configuration,
               const std::vector<Case>& cases) {
  const Request& request = configuration.request;
  Policy policy;
  arena.job.together([&] {
    Settings settings = load_settings(environ);
    settings.resolve(this_program(), configuration.ranks);
    if (settings.mode == Mode::on || settings.mode == Mode::verify) policy = settings.policy;
  });
  print(arena.job, stdout, format_head(configuration));
  std::vector<Result> results;
  for (const Case& c : cases) {
    results.push_back(race(arena, policy, c, request.timing));
    print(arena.job, stdout, format_row(configuration, results));
    // After each case, so that a job that is killed keeps what it has measured.
    save(arena.job, request, [&] { return format_json(configuration, results); });
  }
  const auto failed = std::count_if(results.begin(), results.end(),
                                    [](const Result& r) { return !r.failure.empty(); });
  if (failed > 0) {
    print(arena.job, stderr, fmt::format("venturi: {} of {} cases failed\n", failed, cases.size()));
  }
  return failed == 0;
}

Result try_candidate(const Arena& arena, Cell& cell, int pass, const Action& candidate,
                     double seconds) {
  const std::string toml = cell.trial_policy(candidate);
  Policy policy;
  arena.job.together([&] {
    policy = load_settings(environ, toml).policy;
    if (!arena.control.use_policy(toml.c_str())) throw std::runtime_error("policy refused");
  });
  Result result = race(arena, policy, cell.measured(),
                       {.seconds = seconds, .sample_seconds = tuning_sample_seconds});
  cell.record(pass, policy.rules.front(), result);
  return result;
}

StartingPolicy read_starting_policy(const Job& job, const std::string& path) {
  StartingPolicy start;
  job.together([&] {
    if (!path.empty())
      start = StartingPolicy::parse(read_text_file(path, "policy", max_policy_bytes), path);
  });
  return start;
}

bool run_tune(const Arena& arena, const Configuration& configuration, std::vector<Case> cases) {
  const Request& request = configuration.request;
  std::stable_sort(cases.begin(), cases.end(),
                   [](const Case& a, const Case& b) { return a.size < b.size; });
  const StartingPolicy starting_policy = read_starting_policy(arena.job, request.starting_policy);
  std::vector<Cell> cells;
  cells.reserve(cases.size());
  for (const Case& c : cases)
    cells.emplace_back(c, starting_policy, configuration.ranks, configuration.nodes);
  const auto passes = std::size_t(Cell::passes());
  // Half of the budget goes to timed samples; the rest is for set-up, and for large calls.
  const double race_seconds =
      std::min(1.0, request.tune_seconds / 2 / double(passes * cells.size()));
  const double start = PMPI_Wtime();
  bool passed = true;
  bool complete = true;
  for (std::size_t turn = 0; turn < passes * cells.size(); ++turn) {
    Cell& cell = cells[turn % cells.size()];
    const auto pass = int(turn / cells.size());
    const auto candidate = cell.challenger(pass);
    if (!candidate) continue;
    const double elapsed = largest_of_all(PMPI_Wtime() - start);
    // No rule is written unconfirmed, so the search leaves time for that.
    if (elapsed >= request.tune_seconds * (Cell::confirms(pass) ? 1 : searching_share)) {
      complete = false;
      continue;
    }
    const Result result = try_candidate(arena, cell, pass, *candidate, race_seconds);
    passed = passed && result.failure.empty();
    print(arena.job, stderr,
          fmt::format("[{:3.0f} of {:g} s] {}, {}, {}{}: {}\n", elapsed, request.tune_seconds,
                      title(cell.measured()), exact_size(cell.measured().size), title(*candidate),
                      Cell::confirms(pass) ? ", afresh" : "",
                      result.failure.empty()
                          ? fmt::format("{:.2f} times native",
                                        speedup(result.native, result.venturi).factor)
                          : "FAILED: " + result.failure));
  }
  if (!complete)
    print(arena.job, stderr, "venturi: the budget ran out before every race was run\n");
  if (std::none_of(cells.begin(), cells.end(),
                   [](const Cell& c) { return c.confirmed().has_value(); })) {
    throw std::runtime_error(
        "nothing could be measured within the budget, so no policy was written");
  }
  save(arena.job, request, [&] { return tuned_policy(configuration, cells, starting_policy); });
  print(arena.job, stderr, fmt::format("venturi: wrote {}\n", request.output));
  return passed;
}

bool has_form(const std::vector<Case>& cases, Form form) {
  return std::any_of(cases.begin(), cases.end(), [form](const Case& c) { return c.form == form; });
}

bool run(const Job& job, const Request& request) {
  const Control* control = find_control();
  std::optional<Contender> peer;
  std::vector<Case> cases;
  job.together([&] {
    if (control == nullptr) throw std::runtime_error("libventuri.so is not active under this MPI");
    if (request.tune && job.ranks() == 1) {
      throw std::runtime_error("tune needs several ranks: start it with mpiexec");
    }
    if (!request.peer.empty()) peer = Contender::peer(request.peer);
    cases = load_cases(request);
    if (request.tune && (has_form(cases, Form::nonblocking) || has_form(cases, Form::send))) {
      throw std::runtime_error("tune races only blocking collectives");
    }
  });
  job.together([&] {
    if (job.rank() == 0 && !request.output.empty()) check_output(request.output, request.force);
  });
  std::optional<ToolInterface> tool_interface;
  if (request.tuned_native) tool_interface.emplace();
  const Arena arena{job, *control, peer, request.seed, request.tuned_native};
  Configuration configuration = configure(job, *control, request);
  configuration.shows_overlap = has_form(cases, Form::nonblocking);
  return request.tune ? run_tune(arena, configuration, cases)
                      : run_bench(arena, configuration, cases);
}

std::optional<Request> request_in(int argc, char** argv) {
  try {
    return argc == 2 ? std::optional(parse_request(argv[1])) : std::nullopt;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "venturi: %s\n", error.what()));
    return std::nullopt;
  }
}

}  // namespace
}  // namespace venturi::bench

int main(int argc, char** argv) {
  using namespace venturi::bench;
  const std::optional<Request> request = request_in(argc, argv);
  if (!request) {
    static_cast<void>(std::fputs("venturi: `venturi bench` starts this program\n", stderr));
    return EXIT_FAILURE;
  }
  if (request->tuned_native) allow_native_settings();
  const Job job;
  try {
    return run(job, *request) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    print(job, stderr, fmt::format("venturi: {}\n", error.what()));
    return EXIT_FAILURE;
  }
}
