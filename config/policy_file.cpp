#include "config/policy_file.h"

// Compiled in, so that a program's own toml++ and ours never meet. Some of the library's
// assertions fire on malformed input, which it goes on to report properly without them.
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#undef NDEBUG
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ASSERT(condition) static_assert(true)

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "config/keys.h"
#include "config/text.h"
#include "config/values.h"

namespace venturi {
namespace {

using Position = toml::source_position;

/// toml++ recurses once for each part of a dotted key.
constexpr std::size_t most_key_parts = 100;

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

/// What the writer of a line that is not TOML probably meant.
std::string syntax_advice(std::string_view line) {
  if (line.find("“") != std::string_view::npos || line.find("‘") != std::string_view::npos) {
    return "typographic quotes: write plain ones (\")";
  }
  if (line.find("\u00a0") != std::string_view::npos) return "a no-break space: write a plain one";
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return {};
  line.remove_prefix(equals + 1);
  const std::string_view value = trim(line.substr(0, line.find('#')));
  if (value.empty() || value.find_first_of("\"'{=") != std::string_view::npos) return {};
  if (value.find(',') != std::string_view::npos &&
      value.find_first_not_of("0123456789,.+-eE kKmMgGiB") == std::string_view::npos) {
    return in_quotes(value) +
           " has a comma: write a decimal point, not a decimal comma, and no separators";
  }
  if (value.starts_with('[')) return "the names in a list need quotes";
  return "this value needs quotes: write " + in_quotes(value);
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

std::string unknown_key(std::string_view key, std::span<const std::string_view> known) {
  return fmt::format("unknown key {}; did you mean \"{}\"?", in_quotes(key),
                     nearest(canonical(key), known));
}

struct Entry {
  std::string name;
  const toml::key* key;
  const toml::node* value;
};

class Reader {
 public:
  explicit Reader(std::string_view origin) : origin_(printable(origin)) {}

  [[nodiscard]] std::vector<Rule> read(std::string_view text) const {
    const toml::table document = parse(text);
    const std::vector<Entry> top = entries(document);
    // A newer format is the cause of whatever else looks wrong.
    for (const Entry& entry : top) {
      if (entry.name == "version") check_version(entry);
    }
    std::vector<Rule> rules;
    for (const Entry& entry : top) {
      if (entry.name == "rule") {
        rules = read_rules(entry);
      } else if (find_key(entry.name) != nullptr || entry.name == "name") {
        fail(entry, entry.name + " belongs to a rule: put a line [[rule]] above it");
      } else if (entry.name != "version") {
        fail(entry, unknown_key(*entry.key, std::array<std::string_view, 2>{"rule", "version"}));
      }
    }
    return rules;
  }

 private:
  [[noreturn]] void fail(Position at, std::string_view cause) const {
    throw ConfigError(fmt::format("{}:{}:{}: {}", origin_, at.line, at.column, cause));
  }

  [[noreturn]] void fail(const Entry& entry, std::string_view cause) const {
    fail(entry.key->source().begin, cause);
  }

  [[nodiscard]] toml::table parse(std::string_view text) const {
    const std::vector<std::string_view> lines = split_lines(text);
    for (toml::source_index i = 0; i < lines.size(); ++i) {
      const std::string_view line = trim(lines[i]);
      if (!line.starts_with('#') &&
          std::size_t(std::count(line.begin(), line.end(), '.')) > most_key_parts) {
        fail(Position{i + 1, 1}, fmt::format("more than {} dots in one line", most_key_parts));
      }
    }
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const Position at = error.source().begin;
      const std::string_view cause = error.description();
      const bool about_value = cause.find("redefine") == std::string_view::npos &&
                               cause.find("utf-8") == std::string_view::npos;
      const std::string advice =
          about_value && at.line - 1 < lines.size() ? syntax_advice(lines[at.line - 1]) : "";
      fail(at, advice.empty() ? printable(cause) : advice);
    }
  }

  /// In the file's order, so that the first error is the one reported.
  [[nodiscard]] std::vector<Entry> entries(const toml::table& table) const {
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

  /// Gives the entry's value to `take`, and says where it is if that fails.
  template <class Take>
  void take_value(const Entry& entry, bool takes_list, Take take) const {
    try {
      take(value_text(*entry.value, takes_list));
    } catch (const ConfigError& error) {
      fail(entry.value->source().begin, fmt::format("{}: {}", entry.name, error.what()));
    }
  }

  void check_version(const Entry& entry) const {
    take_value(entry, false, [](std::string_view text) {
      const std::uint64_t version = parse_count(text, UINT32_MAX);
      if (version == 0) throw ConfigError("the first version is 1");
      if (version > policy_version) {
        throw ConfigError(fmt::format(
            "this policy is of version {} and needs a newer Venturi; {} reads version {}", version,
            VENTURI_VERSION, policy_version));
      }
    });
  }

  [[nodiscard]] std::vector<Rule> read_rules(const Entry& entry) const {
    const toml::array* tables = entry.value->as_array();
    if (tables == nullptr || !(tables->empty() || tables->is_array_of_tables())) {
      fail(entry, "start each rule with [[rule]], in double brackets");
    }
    if (tables->size() > max_rules) {
      fail((*tables)[max_rules].source().begin,
           fmt::format("{} rules are more than the limit of {}", tables->size(), max_rules));
    }
    std::vector<Rule> rules;
    for (const toml::node& table : *tables) {
      rules.push_back(read_rule(*table.as_table()));
      if (rules.back().name.empty()) rules.back().name = fmt::format("rule-{}", rules.size());
    }
    return rules;
  }

  [[nodiscard]] Rule read_rule(const toml::table& table) const {
    Rule rule = open_rule();
    rule.line = static_cast<int>(table.source().begin.line);
    for (const Entry& entry : entries(table)) {
      if (entry.name == "name") {
        take_value(entry, false, [&](std::string_view text) { rule.name = trim(text); });
      } else if (const Key* key = find_key(entry.name)) {
        take_value(entry, key->kind == "NAMES",
                   [&](std::string_view text) { key->set(rule, text); });
      } else if (entry.name == "version") {
        fail(entry, "version belongs at the top of the file, above the first [[rule]]");
      } else {
        std::vector<std::string_view> known{"name"};
        for (const Key& other : rule_keys()) known.push_back(other.name);
        fail(entry, unknown_key(*entry.key, known));
      }
      if (const std::string problem = range_problem(rule.match); !problem.empty()) {
        fail(entry, problem);
      }
    }
    return rule;
  }

  std::string origin_;
};

}  // namespace

std::vector<Rule> parse_rules(std::string_view toml, std::string_view origin) {
  return Reader(origin).read(toml);
}

}  // namespace venturi
