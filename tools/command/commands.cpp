// The flags and the help of the subcommands that need no MPI.
#include "tools/command/commands.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "config/keys.h"
#include "config/settings.h"
#include "config/text.h"
#include "config/values.h"
#include "tools/calibrate/calibrate.h"
#include "tools/command/inspect.h"
#include "tools/command/launch.h"
#include "tools/command/report.h"

namespace venturi {
namespace {

[[noreturn]] void refuse_flag(const CLI::App& command, std::string_view word) {
  std::vector<std::string_view> known;
  for (const CLI::Option* option : command.get_options()) {
    known.insert(known.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  word = word.substr(0, word.find('='));
  throw std::runtime_error(
      fmt::format("unknown flag {}; did you mean --{}?", printable(word),
                  nearest(word.substr(std::min(word.find_first_not_of('-'), word.size())), known)));
}

}  // namespace

std::string flag_for(std::string_view key) {
  std::string flag = "--" + std::string(key);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

void add_setting_flags(CLI::App& command) {
  for (const Variable& variable : variables()) {
    const std::string flag = flag_for(variable.name);
    if (command.get_option_no_throw(flag) != nullptr) continue;
    const auto set = [name = variable.environment_name()](const CLI::results_t& values) {
      set_variable(name, values.back());
      return true;
    };
    CLI::Option* option = command.add_option(flag, set, std::string(variable.meaning))
                              ->type_name(std::string(variable.kind))
                              ->group("Settings, each also a variable such as VENTURI_RANGE_ERROR");
    if (is_list(variable.kind)) option->join(',');
    if (variable.kind == "BOOL") option->expected(0, 1)->default_str("true")->option_text("[BOOL]");
  }
}

void add_run(CLI::App& app, std::vector<std::string> from_dashes) {
  CLI::App* run = app.add_subcommand("run", "Run an MPI program with Venturi preloaded");
  run->footer(
      "The program and its arguments follow the flags, after --.\n\n"
      "Examples:\n"
      "  mpiexec -n 64 venturi run -- ./app input.dat\n"
      "  mpiexec -n 64 venturi run --policy calibrated.toml --log info -- ./app input.dat");
  add_setting_flags(*run);
  run->prefix_command();
  run->callback([run, rest = std::move(from_dashes)] {
    std::vector<std::string> command = run->remaining();
    if (!command.empty() && command.front().starts_with('-')) refuse_flag(*run, command.front());
    // Dashes that follow the program's name are the program's own.
    const bool own_dashes = command.empty() && !rest.empty();
    command.insert(command.end(), rest.begin() + (own_dashes ? 1 : 0), rest.end());
    if (command.empty()) throw std::runtime_error("name the program: venturi run [FLAGS] -- ./app");
    exec_preloaded(command);
  });
}

void add_calibrate(CLI::App& app, std::vector<std::string> from_dashes) {
  CLI::App* command = app.add_subcommand(
      "calibrate", "Find the error bound that a program can bear, by its own answer");
  command->footer(
      "The program and its arguments follow the flags, after --. It is run about ten times,\n"
      "or two or three times if --confirm finds that the answers hold.\n\n"
      "Examples:\n"
      "  venturi calibrate --launcher \"mpiexec -n 8\" --answer '^! +total energy += +(\\S+)' \\\n"
      "    --tolerance 1e-8 --output pw.toml -- pw.x -in short.in\n"
      "  venturi calibrate --confirm pw.toml --launcher \"mpiexec -n 64\" -- pw.x -in short.in");
  const auto request = std::make_shared<calibrate::Request>();
  const auto add_text = [&](const char* flag, const char* kind, std::string& text,
                            const char* help) {
    return command->add_option(flag, text, help)->type_name(kind);
  };
  const auto add_number = [&](const char* flag, const char* kind, std::optional<double>& number,
                              const char* help) {
    const auto set = [flag, &number](const CLI::results_t& values) {
      parse_named(
          flag, [&](std::string_view text) { number = parse_number(text); }, values.back());
      return true;
    };
    command->add_option(flag, set, help)->type_name(kind);
  };
  const auto add_patterns = [&](const char* flag, std::vector<std::string>& patterns,
                                const char* help) {
    // Unlike a vector, a callback gets a value in square brackets as it was typed.
    const auto set = [&patterns](const CLI::results_t& values) {
      patterns = values;
      return true;
    };
    command->add_option(flag, set, help)->type_name("REGEX")->take_all();
  };
  add_text("--launcher", "WORDS", request->launcher, "What starts the ranks; no shell reads it")
      ->required();
  add_text("--confirm", "POLICY", request->confirmed_path,
           "Try this policy at the launcher's job size, and add that size to it");
  add_patterns("--answer", request->answers,
               "The group of its last match is the answer; repeatable");
  add_patterns("--ignore", request->ignored,
               "Lines of output whose numbers may change; repeatable");
  add_text("--answer-file", "FILE", request->answer_file, "Look there, and not in the output");
  add_number("--tolerance", "NUMBER", request->tolerance,
             "How far an answer may move, as a fraction of it");
  add_number("--abs-tolerance", "NUMBER", request->abs_tolerance, "How far an answer may move");
  add_text("--check", "COMMAND", request->check,
           "A shell command that judges a run: $1 is its output, $2 the native one");
  const CLI::Option* output =
      add_text("-o,--output", "FILE", request->policy_path,
               "The policy to write (calibrated.toml, or that of --confirm)");
  add_text("--html", "FILE", request->html_path, "Also write a page with plots");
  command->add_option("--max-runs", request->max_runs, "The native ones included (12)")
      ->type_name("COUNT");
  add_number("--timeout", "SECONDS", request->timeout_seconds,
             "For each run (four times as long as native)");
  command->add_flag("--force", request->force, "Replace files that exist");
  command->allow_extras();
  command->callback([command, output, request, rest = std::move(from_dashes)] {
    const std::vector<std::string> extras = command->remaining();
    if (!extras.empty() && extras.front().starts_with('-')) refuse_flag(*command, extras.front());
    if (rest.size() < 2) {
      throw std::runtime_error("name the program after --: venturi calibrate [FLAGS] -- ./app");
    }
    if (!extras.empty()) {
      throw std::runtime_error(in_quotes(extras.front()) +
                               " belongs to no flag: put a value with spaces in quotes");
    }
    request->words.assign(rest.begin() + 1, rest.end());
    if (command->count("--confirm") > 0) {
      if (request->confirmed_path.empty()) throw std::runtime_error("--confirm needs a policy");
      if (output->count() == 0) request->policy_path = request->confirmed_path;
    }
    calibrate::calibrate(*request);
  });
}

void add_report(CLI::App& app) {
  CLI::App* report =
      app.add_subcommand("report", "Show a run's report, and what Venturi would gain");
  report->footer(
      "Example:\n"
      "  mpiexec -n 64 venturi run --mode observe --report run.json -- ./app\n"
      "  venturi report run.json --html run.html --write-policy app.toml");
  const auto request = std::make_shared<ReportRequest>();
  report->add_option("REPORT", request->report_path, "The file that --report wrote")->required();
  report->add_option("--html", request->html_path, "Also write one self-contained page with plots")
      ->type_name("FILE");
  report
      ->add_option("--write-policy", request->policy_path, "Also write a lossless starting policy")
      ->type_name("FILE");
  report->add_flag("--all", request->all, "Show every row and every table");
  report->add_flag("--force", request->force, "Replace files that exist");
  report->callback([request] { show_report(*request); });
}

void add_check(CLI::App& app) {
  CLI::App* check = app.add_subcommand("check", "Find errors and idle rules in a policy file");
  check->footer("Example:\n  venturi check site.toml");
  const CLI::Option* path = check->add_option("POLICY", "The policy file")->required();
  const CLI::Option* strict = check->add_flag("--strict")->description("Fail on a warning too");
  check->callback([=] { check_policy(path->as<std::string>(), strict->count() > 0); });
}

void add_explain(CLI::App& app) {
  CLI::App* explain = app.add_subcommand("explain", "Show how the policy would route a call");
  explain->footer(
      "Example:\n"
      "  venturi explain allreduce --bytes 16MiB --ranks 256 --nodes 4 --policy site.toml");
  const auto call = std::make_shared<DescribedCall>();
  explain
      ->add_option("COLLECTIVE,--collective", call->collective, "Such as bcast, iallreduce or send")
      ->required();
  explain->add_option("--bytes", call->bytes, "Size of the call's largest buffer")
      ->type_name("SIZE")
      ->required();
  explain->add_option("--ranks", call->ranks, "Default: one a node")->type_name("COUNT");
  explain->add_option("--nodes", call->nodes, "Default: one for each rank, or 4")
      ->type_name("COUNT");
  explain->add_option("--communicator", call->communicator, "intra (default) or inter");
  explain->add_option("--op", call->op, "A reduction's operation: sum (default), max, user, ...");
  explain->add_option("--type", call->type, "float, double (default), int or byte");
  explain->add_option("--program", call->program, "The executable or script that every rank runs")
      ->type_name("NAME");
  explain->add_option("--job-ranks", call->job_ranks, "Size of the whole job. Default: --ranks")
      ->type_name("COUNT");
  add_setting_flags(*explain);
  explain->callback([call] { explain_call(*call); });
}

void add_info(CLI::App& app) {
  CLI::App* info = app.add_subcommand("info", "Show this installation and the settings in force");
  info->footer("Example:\n  venturi info --policy site.toml");
  add_setting_flags(*info);
  info->callback(print_info);
}

}  // namespace venturi
