#include "config/policy_file.h"

// Compiled in, so that a program's own toml++ and ours never meet. Some of the library's
// assertions fire on malformed input, which it goes on to report properly without them.
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#undef NDEBUG
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ASSERT(condition) static_assert(true)

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <optional>
#include <set>

#include "config/keys.h"
#include "config/repair.h"
#include "config/settings.h"
#include "config/text.h"
#include "config/values.h"

namespace venturi {
namespace {

using Position = toml::source_position;

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

/// The value as a variable would give it, so that one parser serves both.
std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  throw ConfigError(node.is_array() ? "takes one value, not a list"
                                    : "takes a name or a number, not a table or a date");
}

std::string value_text(const toml::node& node, bool takes_list) {
  const toml::array* list = node.as_array();
  if (list == nullptr || (!takes_list && list->size() != 1)) return scalar_text(node);
  std::string text;
  for (const toml::node& item : *list) text += (text.empty() ? "" : ",") + scalar_text(item);
  return text;
}

struct Entry {
  std::string name;
  const toml::key* key;
  const toml::node* value;
};

struct Fault : ConfigError {
  Fault(Position where, const std::string& cause) : ConfigError(cause), at(where) {}
  Position at;
};

[[noreturn]] void fail(const Entry& entry, const std::string& cause) {
  throw Fault(entry.key->source().begin, cause);
}

/// In the file's order, so that the first error is the one reported.
std::vector<Entry> entries(const toml::table& table) {
  std::vector<Entry> result;
  for (const auto& [key, value] : table) result.push_back({canonical(key), &key, &value});
  std::sort(result.begin(), result.end(), [](const Entry& a, const Entry& b) {
    return a.key->source().begin < b.key->source().begin;
  });
  std::set<std::string_view> seen;
  for (const Entry& entry : result) {
    if (!seen.insert(entry.name).second) {
      fail(entry, in_quotes(entry.name) + " is given twice, in different spellings");
    }
  }
  return result;
}

bool is_rule_key(std::string_view name) { return name == "name" || find_key(name) != nullptr; }

void check_version(std::string_view text) {
  const std::uint64_t version = parse_count(text, UINT32_MAX);
  if (version == 0) throw ConfigError("the first version is 1");
  if (version > policy_version) {
    throw ConfigError(
        fmt::format("this policy is of version {} and needs a newer Venturi; {} reads version {}",
                    version, VENTURI_VERSION, policy_version));
  }
}

/// `name` is "version" or a rule's key.
void take_value(std::string_view name, const toml::node& value, Rule& rule) {
  try {
    const Key* const key = find_key(name);
    const std::string text = value_text(value, key != nullptr && is_list(key->kind));
    if (key != nullptr) key->set(rule, text);
    if (name == "name") rule.name = trim(text);
    if (name == "version") check_version(text);
  } catch (const ConfigError& error) {
    throw Fault(value.source().begin, fmt::format("{}: {}", name, error.what()));
  }
}

bool takes(std::string_view name, const toml::node& value) {
  try {
    Rule trial = open_rule();
    take_value(name, value, trial);
    return true;
  } catch (const Fault&) {
    return false;
  }
}

enum class Level : std::uint8_t { top, rule };

constexpr std::string_view below_a_rule = "below a line [[rule]]";

/// Suggests only a key that would be accepted with this value, in this place.
[[noreturn]] void refuse_key(const Entry& entry, std::span<const Entry> siblings, Level level) {
  const std::string word = plain_key(entry.name);
  const std::string unknown = "unknown key " + in_quotes(*entry.key);
  for (const Variable& variable : variables()) {
    if (variable.name != word || is_rule_key(word)) continue;
    fail(entry, fmt::format("{} is not part of a policy: delete this line, and set {} or give "
                            "venturi run --{}",
                            word, variable.environment_name(), word));
  }
  const bool is_header = entry.value->source().begin < entry.key->source().begin;
  if (is_header && !similar(word, std::array<std::string_view, 1>{"site"}).empty()) {
    fail(entry, unknown + "; start each site with [[rule.site]], below its [[rule]]");
  }
  if (is_header) fail(entry, unknown + "; start each rule with [[rule]]");
  if (word == "called_from" || word == "bytes_as") {
    fail(entry, word + " belongs to a site: move it below a line [[rule.site]]");
  }
  std::vector<std::string_view> known{"name"};
  for (const Key& key : rule_keys()) known.push_back(key.name);
  const std::string listing = fmt::format("{}", fmt::join(known, ", "));
  if (level == Level::top) known.emplace_back("version");

  const std::string_view meant = similar(word, known);
  Rule trial = open_rule();
  // The key is certain, so the fault that remains is the value's.
  if (!meant.empty() && meant == word) take_value(meant, *entry.value, trial);
  if (meant.empty() || !takes(meant, *entry.value)) {
    fail(entry, fmt::format("{}: delete this line (a rule's keys are: {})", unknown, listing));
  }
  if (std::any_of(siblings.begin(), siblings.end(), [&](auto& e) { return e.name == meant; })) {
    fail(entry, fmt::format("{}, and {} is given too: delete this line", unknown, meant));
  }
  const bool misplaced = level == Level::top && is_rule_key(meant);
  fail(entry, fmt::format("{}; did you mean \"{}\"{}{}?", unknown, meant, misplaced ? ", " : "",
                          misplaced ? below_a_rule : ""));
}

const toml::array& tables_of(const Entry& entry, std::string_view parent = "") {
  const toml::array* tables = entry.value->as_array();
  if (tables == nullptr || !(tables->empty() || tables->is_array_of_tables())) {
    fail(entry,
         fmt::format("start each {0} with [[{1}{0}]], in double brackets", entry.name, parent));
  }
  return *tables;
}

bool is_site_key(std::string_view name) { return std::ranges::count(site_keys, name) > 0; }

[[noreturn]] void refuse_site_key(const Entry& entry) {
  if (is_rule_key(entry.name)) {
    fail(entry, entry.name + " belongs to the rule: move it above the rule's first [[rule.site]]");
  }
  const std::string_view meant = similar(entry.name, site_keys);
  fail(entry, fmt::format("unknown key {}{} (a site's keys are: {})", in_quotes(*entry.key),
                          meant.empty() ? "" : fmt::format("; did you mean \"{}\"?", meant),
                          fmt::join(site_keys, ", ")));
}

void take_site_value(std::string_view name, const toml::node& value, Site& site) try {
  set_site_key(site, name, value_text(value, name == "lossy_types"));
} catch (const ConfigError& error) {
  throw Fault(value.source().begin, fmt::format("{}: {}", name, error.what()));
}

Site read_site(const toml::table& table) {
  Site site;
  site.line = static_cast<int>(table.source().begin.line);
  for (const Entry& entry : entries(table)) {
    if (!is_site_key(entry.name)) refuse_site_key(entry);
    // A function's name may hold commas, so a list of places is not read as one text.
    if (entry.name == "called_from" && entry.value->is_array()) {
      for (const toml::node& item : *entry.value->as_array())
        take_site_value(entry.name, item, site);
    } else {
      take_site_value(entry.name, *entry.value, site);
    }
  }
  return site;
}

std::vector<Site> read_sites(const Entry& entry) {
  std::vector<Site> sites;
  std::size_t places = 0;
  for (const toml::node& table : tables_of(entry, "rule.")) {
    const Site& site = sites.emplace_back(read_site(*table.as_table()));
    if (site.called_from.empty()) {
      throw Fault(table.source().begin,
                  "this site names no place: give called_from, such as \"libfoo.so:solve\"");
    }
    places += site.called_from.size();
    if (places > max_places) {
      throw Fault(table.source().begin,
                  fmt::format("a rule's sites may name at most {} places", max_places));
    }
  }
  return sites;
}

Rule read_rule(const toml::table& table) {
  Rule rule = open_rule();
  rule.line = static_cast<int>(table.source().begin.line);
  const std::vector<Entry> stated = entries(table);
  for (const Entry& entry : stated) {
    if (entry.name == "version") {
      fail(entry, "version belongs at the top of the file, once, above the first [[rule]]");
    }
    if (entry.name == "site") {
      rule.sites = read_sites(entry);
      continue;
    }
    if (!is_rule_key(entry.name)) refuse_key(entry, stated, Level::rule);
    take_value(entry.name, *entry.value, rule);
    if (const std::string problem = range_problem(rule.match); !problem.empty()) {
      fail(entry, problem);
    }
  }
  return rule;
}

/// The column counts characters, not bytes.
std::size_t offset_of(Position at, std::span<const std::string_view> lines, const char* file) {
  const std::string_view line = lines[std::min<std::size_t>(at.line, lines.size()) - 1];
  std::size_t byte = 0;
  for (toml::source_index column = 1; byte < line.size(); ++byte) {
    const bool starts_character = (line[byte] & 0xc0) != 0x80;
    if (starts_character && column++ == at.column) break;
  }
  return std::size_t(line.data() - file) + byte;
}

/// The source of a table below a header is that header alone.
Position end_of(const toml::node& node) {
  Position end = node.source().end;
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) end = std::max(end, end_of(item));
  } else if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) end = std::max(end, end_of(value));
  }
  return end;
}

RuleSource source_of(const toml::table& rule, std::span<const std::string_view> lines,
                     const char* file) {
  const auto between = [&](Position begin, Position end) {
    const std::size_t start = offset_of(begin, lines, file);
    return Excerpt{start, offset_of(end, lines, file) - start};
  };
  RuleSource source;
  for (const Entry& entry : entries(rule)) {
    const toml::source_region& value = entry.value->source();
    if (entry.name == "job_ranks") source.job_ranks = between(value.begin, value.end);
    source.table = between(rule.source().begin, end_of(*entry.value));
  }
  return source;
}

std::vector<Rule> read_rules(const Entry& entry) {
  const toml::array& tables = tables_of(entry);
  if (tables.size() > max_rules) {
    throw Fault(tables[max_rules].source().begin,
                fmt::format("{} rules are more than the limit of {}", tables.size(), max_rules));
  }
  std::vector<Rule> rules;
  for (const toml::node& table : tables) {
    rules.push_back(read_rule(*table.as_table()));
    if (rules.back().name.empty()) rules.back().name = fmt::format("rule-{}", rules.size());
  }
  return rules;
}

void read_value(const toml::node& node, std::string& text) { text = unescaped(scalar_text(node)); }

void read_value(const toml::node& node, std::optional<double>& number) {
  number = parse_number(scalar_text(node));
}

void read_value(const toml::node& node, std::vector<std::string>& texts) {
  if (!node.is_array()) return read_value(node, texts.emplace_back());
  for (const toml::node& item : *node.as_array()) read_value(item, texts.emplace_back());
}

Calibration read_calibration(const toml::table& table) {
  Calibration calibration;
  for (const Entry& entry : entries(table)) {
    const auto* const key = std::ranges::find(calibration_keys, entry.name, &CalibrationKey::name);
    if (key == calibration_keys.end()) {
      std::vector<std::string_view> known;
      known.reserve(calibration_keys.size());
      for (const CalibrationKey& other : calibration_keys) known.push_back(other.name);
      fail(entry, is_rule_key(entry.name)
                      ? fmt::format("{} belongs to a rule: move it {}", entry.name, below_a_rule)
                      : fmt::format("unknown key {} (a calibration's keys are: {})",
                                    in_quotes(*entry.key), fmt::join(known, ", ")));
    }
    try {
      std::visit([&](auto member) { read_value(*entry.value, calibration.*member); }, key->member);
    } catch (const ConfigError& error) {
      throw Fault(entry.value->source().begin, fmt::format("{}: {}", entry.name, error.what()));
    }
  }
  return calibration;
}

/// Without the sources.
PolicyDocument read_document(const toml::table& table) {
  const std::vector<Entry> top = entries(table);
  Rule trial = open_rule();
  // A newer format is the cause of whatever else looks wrong.
  for (const Entry& entry : top) {
    if (entry.name == "version") take_value(entry.name, *entry.value, trial);
  }
  PolicyDocument document;
  for (const Entry& entry : top) {
    if (entry.name == "rule") {
      document.rules = read_rules(entry);
    } else if (entry.name == "calibration") {
      for (const toml::node& calibration : tables_of(entry)) {
        document.calibrations.push_back(read_calibration(*calibration.as_table()));
      }
    } else if (is_rule_key(entry.name)) {
      take_value(entry.name, *entry.value, trial);
      fail(entry, fmt::format("{} belongs to a rule: move it {}", entry.name, below_a_rule));
    } else if (entry.name != "version") {
      refuse_key(entry, top, Level::top);
    }
  }
  return document;
}

std::optional<toml::table> as_toml(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

/// A repair of `line`, which follows `before`, that was tried and accepted. If it only uncovers
/// another fault, throws that. Empty if there is nothing to say.
std::string syntax_advice(std::string_view before, std::string_view line, Position at) {
  const std::vector<std::string_view> earlier = split(before, "\n");
  const bool at_top =
      std::none_of(earlier.begin(), earlier.end(), [](auto l) { return l.starts_with('['); });
  for (const Repair& repair : repairs_of(line)) {
    const bool misplaced = at_top && is_rule_key(repair.key);
    const auto repaired =
        as_toml(fmt::format("{}{}{}", before, misplaced ? "[[rule]]\n" : "", repair.line));
    if (!repaired) continue;
    try {
      read_document(*repaired);
    } catch (const Fault& fault) {
      throw Fault(fault.at.line < at.line ? fault.at : at, fault.what());
    }
    return fmt::format("{}: {}{}write {}", repair.cause, misplaced ? below_a_rule : "",
                       misplaced ? ", " : "", repair.line);
  }
  return syntax_hint(line);
}

toml::table parse(std::string_view text, std::span<const std::string_view> lines) {
  for (toml::source_index i = 0; i < lines.size(); ++i) {
    // A comment would swallow all the lines that follow it.
    if (const std::size_t end = lines[i].find('\r');
        end != std::string_view::npos &&
        (end + 1 < lines[i].size() || &lines[i][end] == &text.back())) {
      throw Fault({i + 1, toml::source_index(end + 1)},
                  "this line ends in a carriage return alone: save the file with LF or CRLF line "
                  "ends");
    }
    const std::string_view line = trim(lines[i]);
    if (!line.starts_with('#') &&
        std::size_t(std::count(line.begin(), line.end(), '.')) > most_dots_in_a_line) {
      throw Fault({i + 1, 1}, fmt::format("more than {} dots in one line", most_dots_in_a_line));
    }
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const Position at = error.source().begin;
    const std::string_view cause = error.description();
    std::string advice;
    if (cause.find("redefine") == std::string_view::npos &&
        cause.find("utf-8") == std::string_view::npos && at.line - 1 < lines.size()) {
      const std::string_view line = lines[at.line - 1];
      advice = syntax_advice({text.data(), line.data()}, line, at);
    }
    throw Fault(at, advice.empty() ? printable(cause) : advice);
  }
}

}  // namespace

PolicyDocument parse_policy(std::string_view toml, std::string_view origin, Sources sources) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string_view text =
      toml.substr(toml.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  const std::vector<std::string_view> lines = split_lines(text);
  try {
    const toml::table table = parse(text, lines);
    PolicyDocument document = read_document(table);
    for (const Entry& entry : entries(table)) {
      if (entry.name != "rule" || sources == Sources::skip) continue;
      for (const toml::node& rule : tables_of(entry)) {
        document.sources.push_back(source_of(*rule.as_table(), lines, toml.data()));
      }
    }
    return document;
  } catch (const Fault& fault) {
    throw ConfigError(fmt::format("{}:{}:{}: {}", printable(origin), fault.at.line, fault.at.column,
                                  fault.what()));
  }
}

}  // namespace venturi
