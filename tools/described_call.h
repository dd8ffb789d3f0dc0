// What the tools make of a call that a user gives by a name and the size of its largest buffer.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "config/error.h"
#include "config/keys.h"
#include "config/routing/router.h"
#include "config/text.h"

namespace venturi {

/// The neighbourhood collectives run on a periodic ring.
inline constexpr int ring_neighbours = 2;

/// What a reduction is taken to be if the user cannot say.
inline constexpr ReducedData sum_of_doubles{.element = Element::f64, .floating = true};

/// The blocks in the largest buffer.
constexpr int block_count(Collective c, int ranks) {
  if (has_one_vector(c)) return 1;
  return is_neighbourhood(c) ? ring_neighbours : ranks;
}

/// The size that a rule sees, if the blocks are alike.
constexpr std::uint64_t size_for_rules(Collective c, std::uint64_t bytes, int ranks) {
  if (!is_routed_by_edge(c)) return bytes;
  return size_by_edge(c, bytes / static_cast<std::uint64_t>(block_count(c, ranks)), ranks);
}

/// Whether it is an Alltoallv or Alltoallw that would be merged, if blocks and nodes are even.
inline bool merges_by_agreement(const Router& router, const Call& call) {
  return router.merged_route_if_equal(call, int(divide_up(call.ranks, call.nodes))).has_value();
}

/// As a policy reads its key `collective`, where one name may stand for several.
inline std::vector<Collective> parse_collectives(std::string_view text) {
  Rule rule;
  find_key("collective")->set(rule, text);
  std::vector<Collective> named;
  for (const Collective collective : collectives) {
    if (rule.match.collectives.has(collective)) named.push_back(collective);
  }
  return named;
}

/// The same for names of any form, such as "send" or "iallreduce". Sets only what they tell.
inline std::vector<Call> parse_calls(std::string_view text) {
  std::vector<Call> calls;
  for (const std::string_view item : split(text, ",")) {
    const auto [form, blocking] = split_form(item);
    if (form == Form::send) {
      calls.push_back({.form = form});
      continue;
    }
    for (const Collective collective : parse_collectives(blocking)) {
      calls.push_back({.collective = collective, .form = form});
    }
  }
  if (calls.empty()) throw ConfigError("name a collective, or send");
  return calls;
}

}  // namespace venturi
