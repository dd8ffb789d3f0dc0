#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "config/text.h"
#include "tools/command/commands.h"

namespace venturi {
namespace {

void check_subcommand(CLI::App& app, const std::string& word) {
  std::vector<std::string_view> known;
  for (const CLI::App* command : app.get_subcommands({})) known.emplace_back(command->get_name());
  if (word.starts_with('-') || std::find(known.begin(), known.end(), word) != known.end()) return;
  throw std::runtime_error(fmt::format("unknown subcommand {}; did you mean \"{}\"?",
                                       in_quotes(word), nearest(word, known)));
}

int run_command(std::vector<std::string> words) {
  CLI::App app("Venturi makes the large collectives of an unmodified MPI program faster.",
               "venturi");
  app.set_version_flag("--version", "venturi " VENTURI_VERSION);
  app.footer("Example:\n  mpiexec -n 64 venturi run -- ./app");
  app.require_subcommand(1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("venturi: {} (see --help)\n", printable(error.what()));
  });

  const bool runs = !words.empty() && (words.front() == "run" || words.front() == "calibrate");
  const auto dashes = runs ? std::find(words.begin(), words.end(), "--") : words.end();
  add_run(app, {dashes, words.end()});
  add_calibrate(app, {dashes, words.end()});
  add_bench(app);
  add_tune(app);
  add_simulate(app);
  add_report(app);
  add_check(app);
  add_explain(app);
  add_info(app);

  if (words.empty()) {
    fmt::print(stderr, "{}", app.help());
    return EXIT_FAILURE;
  }
  check_subcommand(app, words.front());
  try {
    app.parse(std::vector<std::string>(std::reverse_iterator(dashes), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace venturi

int main(int argc, char** argv) {
  try {
    return venturi::run_command({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "venturi: %s\n", error.what()));
    return EXIT_FAILURE;
  }
}
