// `venturi bench` and `venturi tune`: their flags, and the start of the MPI program behind both.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "config/settings.h"
#include "config/text.h"
#include "config/values.h"
#include "tools/bench/codecs/table.h"
#include "tools/bench/request.h"
#include "tools/command/commands.h"
#include "tools/command/launch.h"

namespace venturi {
namespace {

using bench::Request;

struct Launch {
  Request request;
  std::string mpi;
};

/// The settings that a tuned policy takes over; the others are what `tune` itself chooses.
constexpr std::array<std::string_view, 6> kept_by_tune{"abs_error",   "rel_error",  "range_error",
                                                       "lossy_types", "round_root", "threads"};
constexpr std::array<std::string_view, 3> mpi_names{"mpich", "openmpi", "abi"};

/// A flag whose value one of config's parsers reads.
void add_parsed(CLI::App& command, const std::string& flag, const std::string& kind,
                const std::string& help, const std::function<void(const std::string&)>& set) {
  const auto parse = [flag, set](const CLI::results_t& values) {
    parse_named(flag, set, values.back());
    return true;
  };
  command.add_option(flag, parse, help)->type_name(kind);
}

void add_case_flag(CLI::App& command, Request& request, const bench::CaseKey& key, bool many) {
  const auto set = [&request, name = std::string(key.name)](const CLI::results_t& values) {
    request.keys[name] = values;
    return true;
  };
  const auto preset = request.keys.find(std::string(key.name));
  const std::string fallback(preset == request.keys.end() ? key.fallback : preset->second.front());
  const std::string help =
      fallback.empty() ? std::string(key.help) : fmt::format("{} ({})", key.help, fallback);
  const bool is_file = key.name == "data" || key.name == "matrix";
  CLI::Option* option = command.add_option(flag_for(key.name), set, help)->group("Cases");
  if (key.is_switch) {
    option->expected(0, 1)->default_str("true");
  } else if (many) {
    option->take_all()->allow_extra_args()->delimiter(is_file ? '\0' : ',');
  }
  option->type_name(key.is_switch ? "BOOL" : many ? "LIST" : "VALUE");
}

/// Bits a second, from "1gbit", "2.5 Gbit/s" or "100M".
double parse_rate(const std::string& text) {
  std::string rate = upper_case(trim(text));
  if (rate.ends_with("B/S") || rate.ends_with('B')) {
    throw ConfigError("give the rate in bits, as in 10gbit");
  }
  for (const std::string_view unit : {"/S", "BIT", "BPS"}) {
    if (rate.ends_with(unit)) rate.resize(rate.size() - unit.size());
  }
  const auto prefix = rate.empty() ? std::string::npos : std::string_view("KMGT").find(rate.back());
  if (prefix == std::string::npos) return parse_number(rate);
  rate.pop_back();
  return parse_number(rate) * std::pow(1000.0, double(prefix + 1));
}

void add_launch_flags(CLI::App& command, Launch& launch) {
  add_parsed(command, "--seed", "N", "Of generated data (1)",
             [&](const std::string& v) { launch.request.seed = parse_count(v, UINT32_MAX); });
  command.add_flag("--force", launch.request.force, "Replace the output file if it exists");
  add_parsed(command, "--mpi", "NAME", "mpich, openmpi or abi (that of the launcher)",
             [&](const std::string& v) { launch.mpi = mpi_names.at(parse_name(v, mpi_names)); });
}

[[noreturn]] void start(const Launch& launch) {
  const auto program = [](std::string_view mpi) {
    const std::string file = fmt::format("venturi-bench-{}", mpi);
    return find_own_file("venturi/" + file, "tools/bench/" + file);
  };

  std::string mpi = launch.mpi;
  if (mpi.empty()) {
    const bool open_mpi =
        is_set("OMPI_COMM_WORLD_SIZE") ||
        (!is_set("PMI_RANK") && !is_set("PMI_ID") && (is_set("PMIX_RANK") || !program("mpich")));
    mpi = open_mpi ? "openmpi" : "mpich";
    if (!program("mpich") && !program("openmpi") && program("abi")) mpi = "abi";
  }
  const auto found = program(mpi);
  if (!found) {
    throw std::runtime_error(fmt::format("Venturi was built without {}; see --mpi", mpi));
  }
  exec_preloaded({*found, bench::serialise(launch.request)});
}

void add_codecs_bench(CLI::App& bench) {
  const auto shared = std::make_shared<CodecBenchOptions>();
  CodecBenchOptions& options = *shared;
  CLI::App& command = *bench.add_subcommand(
      "codecs", "Measure each codec on a file of raw numbers, on one core and without MPI");
  command.footer("Example:\n  venturi bench codecs ocean.f32 --abs-error 0.004");
  command.add_option("file", options.file, "Raw little-endian numbers, named *.f32 or *.f64")
      ->required();
  add_parsed(command, "--type", "TYPE", "float or double, where the name does not tell",
             [&](const std::string& v) {
               constexpr std::array<std::string_view, 4> names{"float", "double", "f32", "f64"};
               options.type = names.at(2 + parse_name(v, names) % 2);
             });
  command.add_flag("--complex", options.complex, "The numbers are real and imaginary in turn");
  add_parsed(command, "--abs-error", "X",
             "Absolute bound; with no bound given, 1e-4 of the valid range",
             [&](const std::string& v) { options.absolute = parse_number(v); });
  add_parsed(command, "--rel-error", "X", "Pointwise relative bound",
             [&](const std::string& v) { options.relative = parse_number(v); });
  add_parsed(command, "--range-error", "X", "Bound as a share of the largest magnitude",
             [&](const std::string& v) { options.range = parse_number(v); });
  add_parsed(command, "--chunk-bytes", "SIZE", "Encode this much at a time (128KiB)",
             [&](const std::string& v) { options.chunk_bytes = parse_size(v); });
  add_parsed(command, "--max-bytes", "SIZE", "Read no more of the file (64MiB)",
             [&](const std::string& v) { options.max_bytes = parse_size(v); });
  command.callback([shared, &bench] {
    if (!bench.parse_order().empty()) throw std::runtime_error("put the flags after `codecs`");
    print_codec_table(*shared, stdout);
  });
}

}  // namespace

void add_bench(CLI::App& app) {
  CLI::App* command = app.add_subcommand("bench", "Race Venturi against native MPI, under mpiexec");
  command->footer(
      "A case flag takes several values, and every combination is measured.\n\n"
      "Examples:\n"
      "  mpiexec -n 4 venturi bench --collective bcast,allreduce --size 64KiB:16MiB\n"
      "  mpiexec -n 4 venturi bench --data field.f32 --abs-error 1e-3 --json results.json");
  const auto launch = std::make_shared<Launch>();
  Request& request = launch->request;
  for (const bench::CaseKey& key : bench::case_keys()) add_case_flag(*command, request, key, true);
  command->add_option("--cases", request.cases_file, "A JSON list of cases, with the flags as keys")
      ->type_name("FILE")
      ->group("Cases");
  bench::Timing& timing = request.timing;
  add_parsed(*command, "--warmup", "N", "Untimed samples (as many as the library learns from)",
             [&](const std::string& v) { timing.warmup = int(parse_count(v, INT_MAX)); });
  add_parsed(*command, "--repetitions", "N", "Timed samples (as many as fit in --seconds)",
             [&](const std::string& v) { timing.repetitions = int(parse_count(v, INT_MAX)); });
  add_parsed(*command, "--seconds", "S", "Time for each case's timed samples (1)",
             [&](const std::string& v) { timing.seconds = parse_number(v); });
  add_parsed(*command, "--sample-seconds", "S", "Shorter calls are timed back to back (0.002)",
             [&](const std::string& v) { timing.sample_seconds = parse_number(v); });
  add_parsed(*command, "--link-rate", "RATE", "Such as 10gbit: show the distance to the wire limit",
             [&](const std::string& v) { request.link_rate = parse_rate(v); });
  command->add_option("--peer", request.peer, "A library with peer_Bcast and the like, to race too")
      ->type_name("FILE");
  command->add_flag("--tuned-native", request.tuned_native,
                    "Also race native MPI with the best of its own settings, after a short search");
  command->add_option("--json", request.output, "Write the results here")->type_name("FILE");
  add_launch_flags(*command, *launch);
  add_setting_flags(*command);
  add_codecs_bench(*command);
  command->callback([command, launch] {
    if (command->get_subcommands().empty()) start(*launch);
  });
}

void add_tune(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("tune", "Write a policy from races on your own nodes, under mpiexec");
  command->footer(
      "The policy is lossless unless you give a bound.\n\n"
      "Example:\n"
      "  mpiexec -n 64 venturi tune --data field.f64 --budget 300 --output site.toml");
  const auto launch = std::make_shared<Launch>();
  Request& request = launch->request;
  request = {.tune = true, .keys = {{"size", {"64KiB:16MiB"}}}, .output = "tuned.toml"};
  for (const bench::CaseKey& key : bench::case_keys()) {
    const bool many = key.name == "collective" || key.name == "size";
    if (many || key.name == "data" || key.name == "scale" || key.name == "type" ||
        key.name == "op" || key.name == "groups") {
      add_case_flag(*command, request, key, many);
    }
  }
  add_parsed(*command, "--budget", "S", "Start no race after so many seconds (120)",
             [&](const std::string& v) { request.tune_seconds = parse_number(v); });
  command->add_option("-o,--output", request.output, "The policy to write (tuned.toml)")
      ->type_name("FILE");
  command
      ->add_option("--policy", request.starting_policy,
                   "Start from this policy, and keep its rules and bounds")
      ->type_name("FILE");
  add_launch_flags(*command, *launch);

  std::vector<std::string> ignored;
  const auto own = command->get_options();
  add_setting_flags(*command);
  for (const Variable& variable : variables()) {
    if (std::count(kept_by_tune.begin(), kept_by_tune.end(), variable.name) > 0) continue;
    ignored.push_back(variable.environment_name());
    CLI::Option* option = command->get_option(flag_for(variable.name));
    if (std::count(own.begin(), own.end(), option) == 0) command->remove_option(option);
  }
  command->callback([launch, ignored] {
    if (launch->request.output.empty()) throw std::runtime_error("--output needs a file name");
    for (const std::string& name : ignored) unsetenv(name.c_str());
    start(*launch);
  });
}

}  // namespace venturi
