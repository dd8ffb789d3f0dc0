#include "config/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

#include "compress/float_environment.h"
#include "config/built_in.h"
#include "config/files.h"
#include "config/keys.h"
#include "config/policy_file.h"
#include "config/text.h"
#include "config/values.h"

namespace venturi {
namespace {

constexpr std::string_view prefix = "VENTURI_";

/// The VENTURI_ variables that are set, by `Variable::name`.
class Environment {
 public:
  Environment(const char* const* entries, std::vector<std::string>& warnings) {
    std::vector<std::string_view> known;
    for (const Variable& variable : variables()) known.push_back(variable.name);
    for (; entries != nullptr && *entries != nullptr; ++entries) {
      const std::string_view entry = *entries;
      const std::size_t equals = entry.find('=');
      if (equals == std::string_view::npos ||
          upper_case(entry.substr(0, prefix.size())) != prefix) {
        continue;
      }
      const std::string_view given = entry.substr(0, equals);
      const std::string_view value = trim(entry.substr(equals + 1));
      if (value.empty()) continue;
      const Variable meant{similar(canonical(given.substr(prefix.size())), known)};
      if (meant.name.empty()) {
        warnings.push_back(fmt::format(
            "ignoring the unknown variable {}; venturi info lists them all", printable(given)));
      } else if (given == meant.environment_name()) {
        values_.emplace(meant.name, value);
      } else {
        warnings.push_back(fmt::format("ignoring the unknown variable {}; did you mean {}?",
                                       printable(given), meant.environment_name()));
      }
    }
  }

  /// Gives the variable's value to `take` if it is set, and names it if that fails.
  template <class Take>
  void with(std::string_view name, Take take) const {
    const auto found = values_.find(name);
    if (found != values_.end()) parse_named(Variable{name}.environment_name(), take, found->second);
  }

  void apply(const Key& key, Rule& rule) const {
    with(key.name, [&](std::string_view text) { key.set(rule, text); });
  }

  void apply(Rule& rule) const {
    for (const Key& key : rule_keys()) apply(key, rule);
  }

  /// Sets the variable, unless the user has.
  void assume(std::string_view name, std::string_view value) { values_.emplace(name, value); }

 private:
  std::map<std::string_view, std::string_view> values_;
};

Bound bound_in_force(const Rule& rule, const StatedBounds& stated) {
  const Action& action = rule.action;
  if (rule.is_native() || action.codec == Codec::raw || action.codec == Codec::lz4 ||
      stated.states_zero_bound() || !(action.lossy_types.floats || action.lossy_types.doubles)) {
    return {};
  }
  return stated.stated_bound();
}

/// The rule has had the variables applied.
void apply_variables(const Environment& environment, const Rule& rule, Site& site) {
  if (site.states_bound()) {
    for (const std::string_view key : bound_keys) {
      environment.with(key, [&](std::string_view text) { set_site_key(site, key, text); });
    }
  }
  site.bound = site.states_bound() ? bound_in_force(rule, site) : rule.own_bound;
}

void apply_variables(const Environment& environment, Rule& rule) {
  const NameSet written_forms = rule.match.forms;
  const bool has_written_bound = rule.states_loss_anywhere();
  const bool only_sends = !written_forms.has(Form::blocking);
  if (rule.is_native()) {
    // What the user keeps native stays so in its nonblocking form.
    environment.apply(*find_key("nonblocking"), rule);
  } else {
    environment.apply(rule);
  }
  // Sends have a built-in rule of their own, which takes nothing else.
  const std::uint32_t sends = NameSet::bit(Form::send);
  if (rule.built_in) rule.match.forms.bits &= only_sends ? sends : ~sends;
  if (has_written_bound) rule.forms_added_to_bound = {rule.match.forms.bits & ~written_forms.bits};
  rule.action.bound = rule.own_bound = bound_in_force(rule, rule);
  for (Site& site : rule.sites) {
    apply_variables(environment, rule, site);
    if (!rule.action.bound.allows_loss()) rule.action.bound = site.bound;
    rule.action.may_bound_bytes |= site.bound.allows_loss() && is_floating(site.bytes_as);
  }
  rule.action.by_site = !rule.sites.empty();
}

Policy complete_policy(std::vector<Rule> rules, Environment environment, Mode mode) {
  if (mode == Mode::observe) {
    // An observed run is to show what these keys would bring.
    const Policy written = for_program({rules}, {});
    if (!takes(written, Form::nonblocking)) environment.assume("nonblocking", "true");
    if (!takes(written, Form::send)) environment.assume("point_to_point", "true");
  }
  Rule variables_alone = open_rule();
  environment.apply(variables_alone);
  if (const std::string problem = range_problem(variables_alone.match); !problem.empty()) {
    throw ConfigError("the VENTURI_ variables contradict each other: " + problem);
  }
  // An observed run is to show what a bound would bring.
  const bool bounded =
      mode == Mode::observe || bound_in_force(variables_alone, variables_alone).allows_loss();
  for (Rule& rule : built_in_rules(bounded, variables_alone.action.reproducible)) {
    // The variable replaces a built-in threshold, however that is counted.
    environment.with("min_bytes",
                     [&](auto) { rule.match.pair_bytes = rule.match.link_bytes = {}; });
    rules.push_back(std::move(rule));
  }
  if (variables_alone.match.forms.has(Form::send)) {
    Rule& rule = rules.emplace_back(built_in_send_rule());
    // Only timing can tell whether the link is slow enough for smaller ones.
    if (mode == Mode::observe || (bounded && !variables_alone.action.reproducible)) {
      take_sends_from(smallest_gaining_send, rule);
    }
  }
  for (Rule& rule : rules) {
    rule.has_variables_bound =
        variables_alone.stated_bound().allows_loss() && !variables_alone.job_ranks;
    apply_variables(environment, rule);
  }
  return {std::move(rules)};
}

std::string absolute_path(std::string_view path) {
  std::error_code no_directory;
  const std::filesystem::path absolute = std::filesystem::absolute(path, no_directory);
  return no_directory ? std::string(path) : absolute.string();
}

Settings load(const char* const* entries, std::optional<std::string_view> toml,
              const PolicyFile* known = nullptr) {
  const FloatEnvironment standard_rounding;
  Settings settings;
  const Environment environment(entries, settings.warnings);
  environment.with("mode", [&](auto text) { settings.mode = Mode(parse_name(text, mode_names)); });
  environment.with("log",
                   [&](auto text) { settings.log = LogLevel(parse_name(text, log_level_names)); });
  environment.with("ranks_as_nodes",
                   [&](auto text) { settings.ranks_as_nodes = parse_switch(text); });
  environment.with("network",
                   [&](auto text) { settings.network = Fabric(parse_name(text, fabric_names)); });
  environment.with("report", [&](auto text) { settings.report_path = absolute_path(text); });
  environment.with("policy", [&](auto text) { settings.policy_path = text; });

  const bool is_known = known != nullptr && known->path == settings.policy_path;
  PolicyDocument document;
  if (toml) {
    document = parse_policy(*toml, "policy", Sources::skip);
  } else if (const std::string& path = settings.policy_path; !path.empty()) {
    settings.policy_text =
        is_known ? known->text : read_text_file(path, "policy", max_policy_bytes);
    document = parse_policy(settings.policy_text, path, Sources::skip);
  }
  settings.policy = complete_policy(std::move(document.rules), environment, settings.mode);
  settings.calibrations = std::move(document.calibrations);

  std::error_code either_is_missing;
  if (!is_known &&
      std::filesystem::equivalent(settings.policy_path, settings.report_path, either_is_missing)) {
    throw ConfigError("VENTURI_REPORT names the policy file, which the report would replace");
  }
  return settings;
}

bool has_own_rules(const Policy& policy) {
  return !std::ranges::all_of(policy.rules, &Rule::built_in);
}

bool has_bound_for_some_sizes(const Rule& rule) {
  return rule.job_ranks && rule.action.bound.allows_loss() && !rule.has_variables_bound;
}

std::string untried_size_warning(const Settings& settings, int job_size) {
  // Only the variable gives the key to a built-in rule, and those come last.
  if (settings.policy.rules.back().built_in && settings.policy.rules.back().job_ranks) {
    return fmt::format(
        "this job is lossless, since VENTURI_JOB_RANKS or job_ranks lacks its size, {}", job_size);
  }
  return fmt::format(
      "the bounds of {} were not tried on {} ranks, so their rules are lossless in this job. To "
      "try them: {}",
      printable(settings.policy_path), job_size,
      confirm_command(settings.policy_path, settings.calibrations, settings.program, job_size));
}

/// The variables may round what a policy was written to keep exact. That is allowed, but not
/// silently.
void warn_of_widened_bounds(Settings& settings) {
  const std::vector<Rule>& rules = settings.policy.rules;
  const std::string path = printable(settings.policy_path);
  // Only a variable gives a bound to a built-in rule.
  const auto has_variables_bound = [](const Rule& rule) {
    return rule.built_in && rule.action.bound.allows_loss();
  };
  const auto confines_its_bound = [](const Rule& rule) {
    return !rule.built_in && (rule.job_ranks || !rule.sites.empty());
  };
  if (std::ranges::any_of(rules, has_variables_bound) &&
      std::ranges::any_of(rules, confines_its_bound)) {
    settings.warnings.push_back(fmt::format(
        "the bound from a flag or variable also rounds the calls that {} leaves lossless, which "
        "may change your results. To round only what the policy names, leave that bound out",
        path));
  }
  const auto warn_of = [&](Form form, std::string_view key, std::string_view calls, auto matters) {
    const auto found = std::ranges::find_if(rules, [&](const Rule& rule) {
      return rule.forms_added_to_bound.has(form) && rule.action.bound.allows_loss() &&
             matters(rule);
    });
    if (found == rules.end()) return;
    settings.warnings.push_back(
        fmt::format("{} or its flag extends the bound of rule {} in {} to {}, which may change "
                    "your results. To avoid that, write {} = true only in the rules that need it",
                    Variable{key}.environment_name(), in_quotes(found->name), path, calls, key));
  };
  // A rule with `op` matches no send.
  warn_of(Form::send, "point_to_point", "sends",
          [](const Rule& rule) { return rule.match.ops.bits == NameSet::any; });
  // These are still the collectives that the rule names, so only a calibration is overstepped.
  warn_of(Form::nonblocking, "nonblocking", "nonblocking calls",
          [](const Rule& rule) { return rule.job_ranks && rule.match.collectives.bits != 0; });
}

}  // namespace

void Settings::resolve(Program common_program, std::optional<int> job_size) {
  program = std::move(common_program);
  const bool had_own_rules = has_own_rules(policy);
  policy = for_program(std::move(policy), program);
  if (!job_size) return;
  const bool warns = mode != Mode::off;
  if (warns && had_own_rules && !has_own_rules(policy)) {
    warnings.push_back(fmt::format(
        "the policy {} matches no call of this job, since no rule is for {}",
        printable(policy_path),
        program.executable ? in_quotes(program.name()) : "ranks that run different programs"));
  }
  // One rank sends nothing, and cannot be calibrated.
  if (warns && *job_size > 1 && !lists(policy, *job_size) &&
      std::ranges::any_of(policy.rules, has_bound_for_some_sizes)) {
    warnings.push_back(untried_size_warning(*this, *job_size));
  }
  policy = for_job_size(std::move(policy), *job_size);
  if (warns && mode != Mode::observe) warn_of_widened_bounds(*this);
}

std::string Variable::environment_name() const { return std::string(prefix) + upper_case(name); }

std::vector<Variable> variables() {
  std::vector<Variable> all{
      {"policy", "FILE", "Policy file"},
      {"mode", "NAME", "on, off, observe or verify"},
      {"log", "NAME", "warn, info (a summary at exit) or trace (each decision)"},
      {"report", "FILE", "Where to write the run's JSON report"},
      {"ranks_as_nodes", "BOOL", "Treat each rank as a node, to try a bound on one machine"},
      {"network", "NAME", "auto, tcp or rdma: what the MPI uses between nodes"},
  };
  for (const Key& key : rule_keys()) all.push_back({key.name, key.kind, key.meaning});
  return all;
}

Settings load_settings(const char* const* environment) { return load(environment, std::nullopt); }

Settings load_settings(const char* const* environment, std::string_view toml) {
  return load(environment, toml);
}

Settings load_settings(const char* const* environment, const PolicyFile& known) {
  return load(environment, std::nullopt, &known);
}

std::string describe_agreement(const Settings& settings) {
  const FloatEnvironment standard_rounding;
  const std::vector<Rule>& rules = settings.policy.rules;
  const auto own = std::count_if(rules.begin(), rules.end(), [](auto& r) { return !r.built_in; });
  std::string facts = fmt::format("version = {}\nmode = {}\nrules in the policy file = {}\n",
                                  VENTURI_VERSION, name(settings.mode), own);
  facts += fmt::format("ranks_as_nodes = {}\n", settings.ranks_as_nodes);
  facts += fmt::format("network = {}\n", fabric_names.at(std::size_t(settings.network)));
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const std::string rule = rules[i].built_in ? rules[i].name : std::to_string(i + 1);
    for (const Key& key : rule_keys()) {
      const std::string value = key.show(rules[i]);
      facts += fmt::format("rule {}: {} = {}\n", rule, key.name, value.empty() ? "(unset)" : value);
    }
    for (std::size_t site = 0; site < rules[i].sites.size(); ++site) {
      facts +=
          fmt::format("rule {}: site {}: {}\n", rule, site + 1, describe(rules[i].sites[site]));
    }
    if (rules[i].job_ranks && rules[i].has_variables_bound) {
      facts += fmt::format("rule {}: a variable gives a bound for every job size\n", rule);
    }
  }
  return facts;
}

}  // namespace venturi
