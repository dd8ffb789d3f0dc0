#include "tools/command/inspect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>

#include "config/files.h"
#include "config/keys.h"
#include "config/lint.h"
#include "config/network_text.h"
#include "config/policy_file.h"
#include "config/rdma.h"
#include "config/report/describe.h"
#include "config/text.h"
#include "tools/command/launch.h"

namespace venturi {
namespace {

void print_rules(std::span<const Rule> rules) {
  for (const Rule& rule : rules) {
    fmt::print("  {}{}: {}\n", in_quotes(rule.name), rule.built_in ? " (built in)" : "",
               describe(rule));
    for (const Site& site : rule.sites) fmt::print("    site: {}\n", describe(site));
  }
}

void print_installation() {
  const auto library = find_own_file("libventuri.so", "shim/loader/libventuri.so");
  fmt::print("venturi {}\nlibrary: {}\n", VENTURI_VERSION,
             library ? printable(library->string()) : "not found");
  for (const auto& [mpi, title] : {std::pair("mpich", "MPICH"), std::pair("openmpi", "Open MPI"),
                                   std::pair("abi", "MPI-5 ABI")}) {
    const std::string file = fmt::format("libventuri-{}.so", mpi);
    const auto backend = find_own_file("venturi/" + file, "shim/" + file);
    fmt::print("{}: {}\n", title, backend ? printable(backend->string()) : "not built");
  }
  fmt::print("instruction set: {}\ncodecs: {}\nalgorithms: {}\ncollectives: {}\n",
             instruction_set(), fmt::join(codec_names, ", "), fmt::join(algorithm_names, ", "),
             fmt::join(collective_names, ", "));
}

void print_network(Fabric stated) {
  const auto text_for = [stated](int nodes) {
    return network_text(Network::of({.nodes = nodes, .rdma = has_rdma_device(), .stated = stated}));
  };
  const std::string few = text_for(2);
  const std::string many = text_for(Network::most_nodes_on_sockets + 1);
  fmt::print("\nnetwork: {}\n", few);
  if (many != few) fmt::print("network above {} nodes: {}\n", Network::most_nodes_on_sockets, many);
}

}  // namespace

Settings current_settings() {
  Settings settings = load_settings(environ);
  for (const std::string& warning : settings.warnings) fmt::print(stderr, "venturi: {}\n", warning);
  return settings;
}

void check_policy(const std::string& path, bool strict) {
  const std::vector<Rule> rules =
      parse_rules(read_text_file(path, "policy", max_policy_bytes), path);
  std::size_t warnings = 0;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    for (const std::string& finding : lint_last(std::span(rules).first(i + 1))) {
      fmt::print(stderr, "{}:{}: warning: rule {} {}\n", printable(path), rules[i].line,
                 in_quotes(rules[i].name), finding);
      ++warnings;
    }
  }
  fmt::print("The policy is valid: {} rule{}, {} warning{}.\n", rules.size(),
             rules.size() == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
  print_rules(rules);
  if (strict && warnings > 0) throw std::runtime_error("--strict allows no warnings");
}

void print_info() {
  print_installation();
  Section table{.headings = {"variable", "value", "meaning"}};
  for (const Variable& variable : variables()) {
    const std::string name = variable.environment_name();
    const char* const value = std::getenv(name.c_str());
    const bool has_value = value != nullptr && !trim(value).empty();
    table.rows.push_back({name, has_value ? printable(value) : "-", std::string(variable.meaning)});
  }
  fmt::print("\n{}", to_text(table, ""));
  const Settings settings = current_settings();
  print_network(settings.network);
  fmt::print("\nMode {}, log level {}. The rules in force, in order:\n", name(settings.mode),
             name(settings.log));
  print_rules(settings.policy.rules);
}

}  // namespace venturi
