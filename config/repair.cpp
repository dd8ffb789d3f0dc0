#include "config/repair.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "config/text.h"

namespace venturi {
namespace {

constexpr std::size_t npos = std::string_view::npos;
/// A repair is shown whole.
constexpr std::size_t longest_repair = 300;

/// What word processors make of plain characters.
struct Lookalike {
  std::string_view typed;
  std::string_view plain;
  std::string_view cause;
};

constexpr std::string_view quotes = "typographic quotes";
constexpr std::array<Lookalike, 7> lookalikes{{
    {"“", "\"", quotes},
    {"”", "\"", quotes},
    {"„", "\"", quotes},
    {"‘", "'", quotes},
    {"’", "'", quotes},
    {"\u00a0", " ", "a no-break space"},
    {"−", "-", "a typographic minus"},
}};

std::string_view without_comment(std::string_view line) {
  char open_quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (line[i] == '"' || line[i] == '\'')) {
      open_quote = line[i];
    } else if (open_quote == 0 && line[i] == '#') {
      return trim(line.substr(0, i));
    }
  }
  return trim(line);
}

/// Returns the cause of a replacement; empty if there was none.
std::string replace_lookalikes(std::string& text) {
  std::string cause;
  for (const Lookalike& lookalike : lookalikes) {
    for (std::size_t at = 0; (at = text.find(lookalike.typed, at)) != npos;) {
      text.replace(at, lookalike.typed.size(), lookalike.plain);
      cause = lookalike.cause;
    }
  }
  return cause;
}

std::string with_quotes(std::string_view value) {
  if (!value.starts_with('[')) return fmt::format("\"{}\"", value);
  std::vector<std::string> items;
  for (const std::string_view item : split(value.substr(1, value.size() - 2), ",")) {
    items.push_back(fmt::format("\"{}\"", item));
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

std::string plain_key(std::string_view key) {
  std::string name = canonical(key);
  for (const std::string_view prefix : {"export_", "venturi_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
    name.erase(0, name.find_first_not_of('_'));
  }
  return name;
}

std::vector<Repair> repairs_of(std::string_view line) {
  std::string code(without_comment(line));
  if (code.size() > longest_repair) return {};
  std::string cause = replace_lookalikes(code);
  const std::size_t equals = code.find('=');
  if (equals == npos) return {};
  const std::string_view typed_key = trim(std::string_view(code).substr(0, equals));
  const std::string_view value = trim(std::string_view(code).substr(equals + 1));
  if (value.empty() || printable(value) != value) return {};

  const std::string key = plain_key(typed_key);
  if (key != canonical(typed_key) || typed_key.find(' ') != npos) {
    cause = "unknown key " + in_quotes(typed_key);
  }
  std::vector<Repair> repairs;
  const auto add = [&](std::string_view fault, std::string_view spelling) {
    repairs.push_back(
        {cause.empty() ? std::string(fault) : cause, key, fmt::format("{} = {}", key, spelling)});
  };
  if (!cause.empty()) add(cause, value);
  const bool is_list = value.starts_with('[');
  if (value.find_first_of("\"'{=\\") == npos && is_list == value.ends_with(']')) {
    add(is_list ? "the names in a list need quotes" : "this value needs quotes",
        with_quotes(value));
  }
  return repairs;
}

std::string syntax_hint(std::string_view line) {
  std::string code(without_comment(line));
  if (const std::string cause = replace_lookalikes(code); !cause.empty()) {
    return cause + (cause == quotes ? ": write plain ones (\")" : ": write a plain one");
  }
  const std::size_t equals = code.find('=');
  const bool opens_list = equals != npos && trim(code.substr(equals + 1)).starts_with('[');
  const bool has_bare_names = opens_list && code.find_first_of("\"'") == npos && code.back() != '[';
  return has_bare_names ? "the names in a list need quotes" : "";
}

}  // namespace venturi
