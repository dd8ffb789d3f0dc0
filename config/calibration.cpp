#include "config/calibration.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "config/policy_file.h"
#include "config/text.h"

namespace venturi {
namespace {

std::string toml_value(const std::string& text) {
  if (text.empty()) return {};
  const bool has_many_dots = std::size_t(std::ranges::count(text, '.')) > most_dots_in_a_line;
  return toml_string(escaped(text, has_many_dots ? "." : ""));
}

std::string toml_value(const std::vector<std::string>& texts) {
  if (texts.size() < 2) return texts.empty() ? "" : toml_value(texts.front());
  std::string list = "[\n";
  for (const std::string& text : texts) list += fmt::format("  {},\n", toml_value(text));
  return list + ']';
}

std::string toml_value(std::optional<double> number) {
  return number ? fmt::format("{}", *number) : "";
}

/// Whether the launcher has one of these options. Each ends in the character before its value.
bool replace_value(std::string& launcher, std::initializer_list<std::string_view> options,
                   std::string_view value) {
  for (const std::string_view option : options) {
    const std::size_t at = launcher.find(option);
    if (at == std::string::npos) continue;
    const std::size_t start = at + option.size();
    const std::size_t end = std::min(launcher.find(' ', start), launcher.size());
    launcher.replace(start, end - start, value);
    return true;
  }
  return false;
}

/// The stored launcher with another number of ranks, if it shows where that goes. The old nodes may
/// not hold that many, so the user is asked for new ones.
std::string launcher_for(std::string launcher, int ranks) {
  if (!replace_value(launcher, {" -n ", " -np ", " --np ", " --ntasks=", " --ntasks "},
                     std::to_string(ranks))) {
    return fmt::format("mpiexec -n {}", ranks);
  }
  replace_value(launcher,
                {" -H ", " -host ", " --host ", " -hosts ", " --hosts ", " -w ",
                 " --nodelist=", " --nodelist "},
                "HOSTS");
  // To Open MPI, -N means the ranks on each node.
  if (launcher.find("srun ") != std::string::npos) {
    replace_value(launcher, {" -N ", " --nodes=", " --nodes "}, "NODES");
  }
  return launcher;
}

}  // namespace

std::string to_toml(const Calibration& calibration) {
  std::string table = "[[calibration]]\n";
  for (const CalibrationKey& key : calibration_keys) {
    const std::string value =
        std::visit([&](auto member) { return toml_value(calibration.*member); }, key.member);
    if (!value.empty()) table += fmt::format("{} = {}\n", key.name, value);
  }
  return table;
}

std::string confirm_command(const std::string& policy_path,
                            std::span<const Calibration> calibrations, const Program& program,
                            int ranks) {
  const auto found = std::ranges::find(calibrations, program.name(), &Calibration::program);
  const Calibration stored = found == calibrations.end() ? Calibration() : *found;
  const std::string launcher = launcher_for(stored.launcher, ranks);
  const bool is_plain = launcher.find_first_of("\"$`\\!") == std::string::npos;
  return printable(
      fmt::format("venturi calibrate --confirm {} --launcher {}{} -- {}", join_words({policy_path}),
                  is_plain ? '"' + launcher + '"' : join_words({launcher}),
                  found == calibrations.end() ? " --answer REGEX --tolerance NUMBER" : "",
                  stored.command.empty() ? join_words({program.name()}) + " ..." : stored.command));
}

}  // namespace venturi
