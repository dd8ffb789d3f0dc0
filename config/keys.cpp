#include "config/keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <set>
#include <vector>

#include "algorithms/blocks.h"
#include "config/text.h"
#include "config/values.h"

namespace venturi {
namespace {

using Text = std::string_view;

constexpr std::uint64_t most_threads = 64;

/// The names of the two kinds alternate.
constexpr std::array<Text, 14> lossy_type_names{
    "float", "double", "float32", "float64",          "f32",    "f64",   "fp32", "fp64",
    "real4", "real8",  "real",    "double_precision", "single", "real*8"};
constexpr std::uint32_t float_name_bits = 0x55555555;

std::string toml_list(const std::vector<std::string>& members) {
  return members.size() == 1 ? members[0] : fmt::format("[{}]", fmt::join(members, ", "));
}

std::string toml_list(std::uint32_t bits, std::span<const Text> names) {
  if (bits == NameSet::any) return {};
  std::vector<std::string> members;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (NameSet{bits}.has(i)) members.push_back(toml_string(names[i]));
  }
  return toml_list(members);
}

/// The collectives, and then one name for all the neighbourhood ones, and one for a rule that takes
/// only sends.
constexpr auto collective_key_names = [] {
  std::array<Text, collective_names.size() + 2> names;
  *std::copy(collective_names.begin(), collective_names.end(), names.begin()) = "neighbor";
  names.back() = "none";
  return names;
}();
static_assert(collective_key_names.size() < 32, "NameSet has a bit for each");
constexpr std::uint32_t neighbor_bit = NameSet::bit(collective_names.size());
constexpr std::uint32_t none_bit = neighbor_bit << 1;
constexpr std::uint32_t neighbourhood_bits = collectives_that(is_neighbourhood).bits;

void refuse_other_forms(Text names) {
  for (const Text item : split(names, ", ;\t\n")) {
    const auto [form, blocking] = split_form(item);
    if (form == Form::send) {
      throw ConfigError(in_quotes(item) +
                        " is no collective: leave it out, and give point_to_point = true");
    }
    if (form == Form::nonblocking &&
        std::count(collective_key_names.begin(), collective_key_names.end(), blocking) > 0) {
      throw ConfigError(fmt::format("{} is a form of {}: name that, and give nonblocking = true",
                                    in_quotes(item), in_quotes(blocking)));
    }
  }
}

void set_collectives(Rule& rule, Text text) {
  refuse_other_forms(text);
  std::uint32_t bits = parse_names(text, collective_key_names);
  if ((bits & neighbor_bit) != 0) bits = (bits & ~neighbor_bit) | neighbourhood_bits;
  rule.match.collectives.bits = bits & ~none_bit;
}

std::string show_collectives(const Rule& rule) {
  std::uint32_t bits = rule.match.collectives.bits;
  if (bits != NameSet::any && (bits & neighbourhood_bits) == neighbourhood_bits) {
    bits = (bits & ~neighbourhood_bits) | neighbor_bit;
  }
  return toml_list(bits == 0 ? none_bit : bits, collective_key_names);
}

void set_programs(Rule& rule, Text text) {
  std::set<std::string> names;
  for (const Text name : split(text, ",;\n")) {
    if (name.find('/') != Text::npos) {
      throw ConfigError(in_quotes(name) +
                        " is a path: give the executable's name, without its directory");
    }
    if (name.find_first_of("*?") != Text::npos) {
      throw ConfigError(in_quotes(name) + " is a pattern: list the names, or leave the key out");
    }
    names.insert(printable(unescaped(name)));
  }
  if (names.empty()) throw ConfigError("the list is empty: name something, or leave the key out");
  // A variable must not give one program's bound to another.
  std::erase_if(names, [&](const std::string& name) { return !holds_for(rule, {name}); });
  rule.programs.emplace(names.begin(), names.end());
}

std::string show_programs(const Rule& rule) {
  if (!rule.programs) return {};
  std::vector<std::string> members;
  for (const std::string& name : *rule.programs) {
    // What `set_programs` would take for a separator or a pattern, or would trim.
    members.push_back(toml_string(escaped(name, trim(name) == name ? ",;*?" : ",;*? ")));
  }
  return toml_list(members);
}

void set_job_ranks(Rule& rule, Text text) {
  std::set<int> sizes;
  for (const Text item : split(text, ",; \t\n")) {
    const int size = int(parse_count(item, INT_MAX));
    if (size == 0 || item.starts_with('0') || item.ends_with(".000")) {
      throw ConfigError(in_quotes(text) +
                        " is no list of job sizes: write them from 1, without separators of "
                        "thousands, as in [8, 1024]");
    }
    sizes.insert(size);
  }
  if (sizes.empty()) throw ConfigError("the list is empty: give a size, or leave the key out");
  // A variable must not give a bound to a size on which it was not tried.
  if (rule.job_ranks) std::erase_if(sizes, [&](int size) { return !rule.lists(size); });
  rule.job_ranks.emplace(sizes.begin(), sizes.end());
}

std::string show_job_ranks(const Rule& rule) {
  return rule.job_ranks ? fmt::format("[{}]", fmt::join(*rule.job_ranks, ", ")) : "";
}

template <NameSet Match::*set, const auto& names>
constexpr Key names_key(Text name, Text meaning) {
  return {name, "NAMES", meaning,
          [](Rule& rule, Text text) { (rule.match.*set).bits = parse_names(text, names); },
          [](const Rule& rule) { return toml_list((rule.match.*set).bits, names); }};
}

template <Form form>
constexpr Key form_key(Text name, Text meaning) {
  return {name, "BOOL", meaning,
          [](Rule& rule, Text text) {
            std::uint32_t& bits = rule.match.forms.bits;
            bits = parse_switch(text) ? bits | NameSet::bit(form) : bits & ~NameSet::bit(form);
          },
          [](const Rule& rule) -> std::string { return rule.match.forms.has(form) ? "true" : ""; }};
}

/// `for_sends`: the member that holds the same limit for sends, where its default differs.
template <Range Match::*range, std::uint64_t Range::*end, std::uint64_t Match::*for_sends = nullptr>
constexpr Key limit_key(Text name, Text meaning) {
  constexpr bool is_size =
      range == &Match::bytes || range == &Match::pair_bytes || range == &Match::link_bytes;
  return {name, is_size ? "SIZE" : "COUNT", meaning,
          [](Rule& rule, Text text) {
            rule.match.*range.*end = is_size ? parse_size(text) : parse_count(text, INT_MAX);
            if constexpr (for_sends != nullptr) rule.match.*for_sends = rule.match.*range.*end;
          },
          [](const Rule& rule) -> std::string {
            const std::uint64_t limit = rule.match.*range.*end;
            bool stated = limit != Range().*end;
            if constexpr (for_sends != nullptr) {
              stated |= rule.match.forms.has(Form::send) && rule.match.*for_sends == limit;
            }
            if (!stated) return {};
            return is_size ? toml_string(exact_size(limit)) : std::to_string(limit);
          }};
}

template <class Value, Value Action::*choice, const auto& names>
constexpr Key choice_key(Text name, Text meaning) {
  return {name, "NAME", meaning,
          [](Rule& rule, Text text) { rule.action.*choice = Value(parse_name(text, names)); },
          [](const Rule& rule) {
            const Value value = rule.action.*choice;
            return value == Value::automatic ? "" : toml_string(venturi::name(value));
          }};
}

template <std::optional<double> StatedBounds::*error>
constexpr Key bound_key(Text name, Text meaning) {
  return {name, "NUMBER", meaning,
          [](Rule& rule, Text text) {
            const double bound = parse_number(text);
            if (error != &Rule::abs_error && bound >= 1) {
              throw ConfigError(in_quotes(text) + " is not a fraction below 1: 0.01 means 1%");
            }
            rule.*error = std::min(bound, (rule.*error).value_or(bound));
          },
          [](const Rule& rule) { return rule.*error ? fmt::format("{}", *(rule.*error)) : ""; }};
}

void set_lossy_types(Rule& rule, Text text) {
  const std::uint32_t named = parse_names(text, lossy_type_names);
  rule.action.lossy_types.floats &= (named & float_name_bits) != 0;
  rule.action.lossy_types.doubles &= (named & ~float_name_bits) != 0;
}

std::string show_lossy_types(const Rule& rule) {
  const auto [floats, doubles] = rule.action.lossy_types;
  if (floats == doubles) return floats ? "" : "[]";
  return toml_string(floats ? "float" : "double");
}

void set_chunk_bytes(Rule& rule, Text text) {
  const std::uint64_t bytes = canonical(text) == "auto" ? 0 : parse_size(text);
  if (bytes != 0 && bytes < cut_alignment) {
    throw ConfigError(fmt::format("{} is less than {} bytes", in_quotes(text), cut_alignment));
  }
  rule.action.chunk_bytes = bytes;
}

constexpr std::array keys{
    Key{"program", "NAMES",
        "Only jobs in which every rank runs the same one of these executables or scripts",
        set_programs, show_programs},
    Key{"job_ranks", "COUNTS", "The sizes of job in which a bound applies; others are lossless",
        set_job_ranks, show_job_ranks},
    Key{"collective", "NAMES", "Only these collectives", set_collectives, show_collectives},
    form_key<Form::nonblocking>("nonblocking", "Also nonblocking and persistent collectives"),
    form_key<Form::send>("point_to_point", "Also large sends between nodes"),
    names_key<&Match::communicators, communicator_names>("communicator", "Only intra or inter"),
    names_key<&Match::ops, op_names>("op", "Only reductions with these operations"),
    limit_key<&Match::bytes, &Range::min, &Match::min_send_bytes>(
        "min_bytes", "Only calls this large or larger"),
    limit_key<&Match::bytes, &Range::max>("max_bytes", "Only calls up to this size"),
    limit_key<&Match::pair_bytes, &Range::min>(
        "min_pair_bytes", "Only pairwise exchanges with this much for each pair of ranks"),
    limit_key<&Match::link_bytes, &Range::min>(
        "min_link_bytes", "Only all-to-all exchanges with this much for each pair of nodes"),
    limit_key<&Match::ranks, &Range::min>("min_ranks", "Only this many ranks or more"),
    limit_key<&Match::ranks, &Range::max>("max_ranks", "Only up to this many ranks"),
    limit_key<&Match::nodes, &Range::min, &Match::min_send_nodes>("min_nodes",
                                                                  "Only this many nodes or more"),
    limit_key<&Match::nodes, &Range::max>("max_nodes", "Only up to this many nodes"),
    choice_key<Algorithm, &Action::algorithm, algorithm_names>(
        "algorithm", "auto, native, chain, tree, ring, doubling, bipartite, direct or merged"),
    choice_key<Codec, &Action::codec, codec_names>("codec", "auto, raw, lz4, quant or zfp"),
    bound_key<&Rule::abs_error>("abs_error", "Largest absolute error of each value"),
    bound_key<&Rule::rel_error>("rel_error", "Largest error of each value, as a fraction of it"),
    bound_key<&Rule::range_error>("range_error",
                                  "Largest error, as a fraction of the data's largest magnitude"),
    Key{"lossy_types", "NAMES", "The types that a bound applies to: float, double", set_lossy_types,
        show_lossy_types},
    Key{"round_root", "BOOL", "Give a lossy Bcast's root the values that the others get",
        [](Rule& rule, Text text) { rule.action.round_root = parse_switch(text); },
        [](const Rule& rule) -> std::string { return rule.action.round_root ? "true" : ""; }},
    Key{"reproducible", "BOOL", "If false, timing may choose between paths whose bits differ",
        [](Rule& rule, Text text) { rule.action.reproducible = parse_switch(text); },
        [](const Rule& rule) -> std::string { return rule.action.reproducible ? "" : "false"; }},
    Key{"chunk_bytes", "SIZE", "Upper limit of a pipelined chunk", set_chunk_bytes,
        [](const Rule& rule) {
          const std::uint64_t bytes = rule.action.chunk_bytes;
          return bytes == 0 ? "" : toml_string(exact_size(bytes));
        }},
    Key{"threads", "COUNT", "Threads that run codecs, the calling one included",
        [](Rule& rule, Text text) {
          rule.action.threads = std::max(1, int(parse_count(text, most_threads)));
        },
        [](const Rule& rule) {
          return rule.action.threads == 1 ? "" : std::to_string(rule.action.threads);
        }},
};

std::vector<std::string> assignments(const Rule& rule) {
  std::vector<std::string> lines;
  for (const Key& key : keys) {
    const std::string value = key.show(rule);
    if (!value.empty()) lines.push_back(fmt::format("{} = {}", key.name, value));
  }
  return lines;
}

/// A rule that has only the keys that a site shares with rules, so that one table serves both.
Rule rule_like(const Site& site) {
  Rule rule = open_rule();
  static_cast<StatedBounds&>(rule) = site;
  rule.action.lossy_types = site.lossy_types;
  return rule;
}

/// `one_line`: if not, a list has a line for each place, since a line's dots are limited.
std::vector<std::string> assignments(const Site& site, bool one_line) {
  std::vector<std::string> places;
  places.reserve(site.called_from.size());
  for (const Place& place : site.called_from) places.push_back(toml_string(to_text(place)));
  std::vector<std::string> lines = assignments(rule_like(site));
  lines.insert(lines.begin(),
               "called_from = " + (one_line || places.size() == 1
                                       ? toml_list(places)
                                       : fmt::format("[\n  {},\n]", fmt::join(places, ",\n  "))));
  if (is_floating(site.bytes_as)) {
    lines.push_back("bytes_as = " + toml_string(is_single(site.bytes_as) ? "float" : "double"));
  }
  return lines;
}

}  // namespace

void set_site_key(Site& site, Text name, Text text) {
  if (name == "called_from") {
    site.called_from.push_back(parse_place(text));
  } else if (name == "bytes_as") {
    const bool single = NameSet{float_name_bits}.has(parse_name(text, lossy_type_names));
    site.bytes_as = single ? Element::f32 : Element::f64;
  } else {
    Rule rule = rule_like(site);
    find_key(name)->set(rule, text);
    static_cast<StatedBounds&>(site) = rule;
    site.lossy_types = rule.action.lossy_types;
  }
}

std::span<const Key> rule_keys() { return keys; }

const Key* find_key(Text name) {
  const auto* const key =
      std::find_if(keys.begin(), keys.end(), [name](const Key& k) { return k.name == name; });
  return key == keys.end() ? nullptr : key;
}

std::pair<Form, std::string> split_form(Text name) {
  constexpr std::array<Text, 5> sends{"send", "isend", "send_init", "sendrecv", "sendrecv_replace"};
  constexpr Text prefix = "mpi_";
  constexpr Text persistent = "_init";
  std::string word = canonical(name);
  if (word.starts_with(prefix)) word.erase(0, prefix.size());
  if (std::count(sends.begin(), sends.end(), word) > 0) return {Form::send, {}};
  // No collective's own name starts with an i.
  if (word.size() > 1 && word.starts_with('i')) return {Form::nonblocking, word.substr(1)};
  if (!word.ends_with(persistent)) return {Form::blocking, std::string(name)};
  return {Form::nonblocking, word.substr(0, word.size() - persistent.size())};
}

Rule open_rule() { return {.action = {.algorithm = Algorithm::automatic}}; }

std::string range_problem(const Match& match) {
  for (const auto& [what, range] :
       {std::pair("bytes", match.bytes), std::pair("ranks", match.ranks),
        std::pair("nodes", match.nodes)}) {
    if (range.min > range.max) {
      return fmt::format("min_{0} ({1}) is above max_{0} ({2})", what, range.min, range.max);
    }
  }
  return {};
}

std::string to_toml(const Rule& rule) {
  std::string table = fmt::format("[[rule]]\nname = {}\n", toml_string(rule.name));
  for (const std::string& line : assignments(rule)) table += line + '\n';
  for (const Site& site : rule.sites) table += '\n' + to_toml(site);
  return table;
}

std::string to_toml(const Site& site) {
  return fmt::format("[[rule.site]]\n{}\n", fmt::join(assignments(site, false), "\n"));
}

std::string describe(const Site& site) {
  return fmt::format("{}", fmt::join(assignments(site, true), ", "));
}

std::string describe(const Rule& rule) {
  std::vector<std::string> stated = assignments(rule);
  if (const std::size_t sites = rule.sites.size(); sites > 0) {
    stated.push_back(fmt::format("{} site{}", sites, sites == 1 ? "" : "s"));
  }
  return stated.empty() ? "every call" : fmt::format("{}", fmt::join(stated, ", "));
}

}  // namespace venturi
