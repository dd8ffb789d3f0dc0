#include "tools/bench/case.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "config/text.h"
#include "config/values.h"
#include "tools/described_call.h"

namespace venturi::bench {
namespace {

constexpr std::size_t max_cases = 100'000;
constexpr std::uint64_t sweep_factor = 4;
constexpr std::array<std::string_view, 2> count_names{"equal", "proportional"};

int count_from(const std::string& text, int least) {
  const int count = int(parse_count(text, INT_MAX));
  if (count < least) throw ConfigError(fmt::format("expected at least {}", least));
  return count;
}

std::string call_name(const Case& c) {
  return c.ping_pong ? "pingpong" : name(Call{.collective = c.collective, .form = c.form});
}

bool is_ping_pong(std::string_view text) {
  return canonical(text) == "pingpong" || canonical(text) == "ping_pong";
}

void set_call(Case& c, const std::string& value) {
  c.ping_pong = is_ping_pong(value);
  const Call call = parse_calls(c.ping_pong ? "send" : value).front();
  c.form = call.form;
  c.collective = call.form == Form::send ? Collective::alltoall : call.collective;
}

void set_data(Case& c, const std::string& value) {
  constexpr std::array<std::string_view, 4> made{"zeros", "random", "rough", "smooth"};
  c.data = std::count(made.begin(), made.end(), canonical(value)) > 0 ? canonical(value) : value;
  if (canonical(value).ends_with(".f64")) c.type = Type::f64;
}

void set_scale(Case& c, const std::string& value) {
  c.scale = parse_number(value);
  if (c.scale == 0) throw ConfigError("expected more than 0");
}

void set_groups(Case& c, const std::string& value) {
  const auto plus = value.find('+');
  if (plus == std::string::npos) throw ConfigError("expected two group sizes, as in 3+5");
  c.groups = {count_from(value.substr(0, plus), 1), count_from(value.substr(plus + 1), 1)};
}

void set_matrix(Case& c, const std::string& value) {
  c = {.collective = Collective::allgatherv,
       .size = c.size,
       .type = Type::f64,
       .in_place = c.in_place,
       .matrix = value,
       .back_to_back = c.back_to_back,
       .new_communicator = c.new_communicator,
       .form = c.form == Form::send ? Form::blocking : c.form};
}

// Applied in this order, so `type` overrides a file's ending and `matrix` overrides nearly all.
constexpr std::array<CaseKey, 14> keys{{
    {"collective",
     "Such as bcast, iallreduce, send or pingpong; neighbor is the five neighbourhood collectives",
     "all", set_call},
    {"data", "zeros, random, rough, smooth, or a raw little-endian file", "smooth", set_data},
    {"scale", "Rough and smooth floating values lie between minus this and this", "1", set_scale},
    {"size", "Bytes of the largest buffer; FROM:TO sweeps in steps of 4 times", "16MiB",
     [](Case& c, const std::string& v) { c.size = parse_size(v); }},
    {"type", "float, double, int32 or bytes; double for a .f64 file, else float", "",
     [](Case& c, const std::string& v) { c.type = Type(parse_name(v, type_names)); }},
    {"op", "The operation of reductions", "sum",
     [](Case& c, const std::string& v) { c.op = Op(parse_name(v, op_names)); }},
    {"root", "The root's rank", "0",
     [](Case& c, const std::string& v) { c.root = count_from(v, 0); }},
    {"in_place", "Pass MPI_IN_PLACE", "",
     [](Case& c, const std::string& v) { c.in_place = parse_switch(v); }, true},
    {"groups", "Use an inter-communicator of A+B ranks; the size is then per group", "",
     set_groups},
    {"counts",
     "equal, or proportional to rank + 1, in allgatherv, gatherv, scatterv and reduce_scatter",
     "equal",
     [](Case& c, const std::string& v) { c.proportional = parse_name(v, count_names) == 1; }},
    {"contributors", "Only this many ranks of a reduction hold more than the identity", "",
     [](Case& c, const std::string& v) { c.contributors = count_from(v, 0); }},
    {"back_to_back", "Time at least this many calls in a row, whatever their size", "1",
     [](Case& c, const std::string& v) { c.back_to_back = count_from(v, 1); }},
    {"new_communicator", "Duplicate the communicator for each call, and free it afterwards", "",
     [](Case& c, const std::string& v) { c.new_communicator = parse_switch(v); }, true},
    {"matrix", "Measure the Allgatherv of a sparse product with this Matrix Market file", "",
     set_matrix},
}};

/// The single values that "all", "neighbor" or a sweep stands for.
std::vector<std::string> spell_out(std::string_view key, const std::string& value) {
  if (key == "collective") {
    if (is_ping_pong(value)) return {value};
    std::vector<std::string> names;
    if (const auto [form, blocking] = split_form(value); canonical(blocking) == "all") {
      names.reserve(collectives.size());
      for (const Collective c : collectives)
        names.push_back(name(Call{.collective = c, .form = form}));
    } else {
      for (const Call& call : parse_calls(value)) names.push_back(name(call));
    }
    return names;
  }
  const auto colon = value.find(':');
  if (key != "size" || colon == std::string::npos) return {value};
  const auto first = parse_size(value.substr(0, colon));
  const auto last = parse_size(value.substr(colon + 1));
  if (first == 0 || first > last) throw ConfigError("a sweep needs 0 < FROM <= TO");
  std::vector<std::string> sizes;
  for (auto size = first;
       size<last; size = size> last / sweep_factor ? last : size * sweep_factor) {
    sizes.push_back(std::to_string(size));
  }
  sizes.push_back(std::to_string(last));
  return sizes;
}

std::vector<Case> vary(const std::vector<Case>& cases, const CaseKey& key,
                       const std::vector<std::string>& values) {
  std::vector<Case> varied;
  for (const Case& original : cases) {
    for (const std::string& value : values) {
      parse_named(key.name, [&] {
        for (const std::string& single : spell_out(key.name, value)) {
          key.set(varied.emplace_back(original), single);
        }
      });
      if (varied.size() > max_cases) {
        throw std::runtime_error(fmt::format("more than {} cases", max_cases));
      }
    }
  }
  return varied;
}

void drop_what_does_not_apply(Case& c) {
  if (!is_reduction(c.collective)) c.contributors.reset();
  if (!is_rooted(c.collective)) c.root = 0;
  const CollectiveTraits& row = traits(c.collective);
  const bool one_buffer = row.signature[0].send && row.signature[0].receive;
  if (one_buffer || row.peers == Peers::neighbours || c.form == Form::send) c.in_place = false;
  // Blocks grow with the rank that they belong to, which takes one list of all ranks' counts.
  const bool one_list = (row.sends == BlockCount::listed) != (row.receives == BlockCount::listed);
  if (!one_list || row.peers == Peers::neighbours) c.proportional = false;
  if (!is_floating(c.type) || (c.data != "rough" && c.data != "smooth")) c.scale = 1;
}

}  // namespace

std::span<const CaseKey> case_keys() { return keys; }

std::vector<Case> expand(const Description& description) {
  std::vector<std::string_view> key_names;
  key_names.reserve(keys.size());
  for (const CaseKey& key : keys) key_names.push_back(key.name);
  for (const auto& [key, values] : description) {
    if (std::find(key_names.begin(), key_names.end(), key) == key_names.end()) {
      throw std::runtime_error(fmt::format("unknown key {}; did you mean \"{}\"?", in_quotes(key),
                                           nearest(key, key_names)));
    }
    if (values.empty()) throw std::runtime_error(fmt::format("{} has no value", key));
  }

  std::vector<Case> cases(1);
  for (const CaseKey& key : keys) {
    const auto given = description.find(std::string(key.name));
    if (given != description.end()) {
      cases = vary(cases, key, given->second);
    } else if (!key.fallback.empty()) {
      cases = vary(cases, key, {std::string(key.fallback)});
    }
  }
  std::vector<Case> distinct;
  std::set<std::map<std::string, std::string>> seen;
  for (Case& c : cases) {
    drop_what_does_not_apply(c);
    if (seen.insert(describe(c)).second) distinct.push_back(c);
  }
  return distinct;
}

std::map<std::string, std::string> describe(const Case& c) {
  std::map<std::string, std::string> described{{"collective", call_name(c)},
                                               {"size", std::to_string(c.size)},
                                               {"type", std::string(name(c.type))}};
  if (c.matrix.empty()) described["data"] = c.data;
  if (c.scale != 1) described["scale"] = fmt::format("{}", c.scale);
  if (!c.matrix.empty()) described["matrix"] = c.matrix;
  if (is_reduction(c.collective)) described["op"] = name(c.op);
  if (is_rooted(c.collective)) described["root"] = std::to_string(c.root);
  if (c.in_place) described["in_place"] = "true";
  if (c.groups) described["groups"] = fmt::format("{}+{}", c.groups->first, c.groups->second);
  if (c.proportional) described["counts"] = count_names[1];
  if (c.contributors) described["contributors"] = std::to_string(*c.contributors);
  if (c.back_to_back > 1) described["back_to_back"] = std::to_string(c.back_to_back);
  if (c.new_communicator) described["new_communicator"] = "true";
  return described;
}

std::string title(const Case& c) {
  std::string text = call_name(c);
  if (is_reduction(c.collective)) text += fmt::format(" {}", name(c.op));
  const std::filesystem::path source = c.matrix.empty() ? c.data : c.matrix;
  text += fmt::format(", {}, {}", name(c.type), printable(source.filename().string()));
  if (c.scale != 1) text += fmt::format(" times {}", c.scale);
  if (c.groups) text += fmt::format(", groups {}+{}", c.groups->first, c.groups->second);
  if (c.root != 0) text += fmt::format(", root {}", c.root);
  if (c.in_place) text += ", in place";
  if (c.proportional) text += ", proportional";
  if (c.contributors) text += fmt::format(", {} contributing", *c.contributors);
  if (c.back_to_back > 1) text += ", back to back";
  if (c.new_communicator) text += ", new communicator";
  return text;
}

}  // namespace venturi::bench
