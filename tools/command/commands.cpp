// The flags and the help of the subcommands that need no MPI.
#include "tools/command/commands.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "config/settings.h"
#include "config/text.h"
#include "tools/command/launch.h"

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

void add_setting_flags(CLI::App& command) {
  for (const Variable& variable : variables()) {
    std::string flag = "--" + std::string(variable.name);
    std::replace(flag.begin(), flag.end(), '_', '-');
    if (command.get_option_no_throw(flag) != nullptr) continue;
    const auto set = [name = variable.environment_name()](const CLI::results_t& values) {
      set_variable(name, values.back());
      return true;
    };
    CLI::Option* option = command.add_option(flag, set, std::string(variable.meaning))
                              ->type_name(std::string(variable.kind))
                              ->group("Settings, each also a variable such as VENTURI_ABS_ERROR");
    if (variable.kind == "NAMES") option->join(',');
    if (variable.kind == "BOOL") option->expected(0, 1)->default_str("true");
  }
}

void add_run(CLI::App& app, std::vector<std::string> from_dashes) {
  CLI::App* run = app.add_subcommand("run", "Run an MPI program with Venturi preloaded");
  run->footer(
      "The program and its arguments follow the flags, after --.\n\n"
      "Examples:\n"
      "  mpiexec -n 64 venturi run -- ./app input.dat\n"
      "  mpiexec -n 64 venturi run --abs-error 1e-4 --log info -- ./app input.dat");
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

}  // namespace venturi
