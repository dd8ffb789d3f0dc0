// The subcommands of `venturi`. Each throws std::exception, with a message for the user, to fail.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
}

namespace venturi {

/// `--abs-error` for `abs_error`.
std::string flag_for(std::string_view key);

/// Adds a flag for each VENTURI_ variable (`--abs-error`) that sets it in this process. A flag that
/// the subcommand already has is left as it is.
void add_setting_flags(CLI::App& command);

/// `from_dashes` is the command line from its first "--" on, which the parser must not touch.
void add_run(CLI::App& app, std::vector<std::string> from_dashes);
void add_calibrate(CLI::App& app, std::vector<std::string> from_dashes);
void add_report(CLI::App& app);
void add_check(CLI::App& app);
void add_explain(CLI::App& app);
void add_info(CLI::App& app);

void add_bench(CLI::App& app);
void add_tune(CLI::App& app);
void add_simulate(CLI::App& app);

}  // namespace venturi
