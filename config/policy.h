// A policy: rules that are tried in order, the built-in ones last.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/decide.h"

namespace venturi {

/// A bit for each value of an enumeration.
struct NameSet {
  static constexpr std::uint32_t any = UINT32_MAX;
  std::uint32_t bits = any;

  template <class Value>
  [[nodiscard]] constexpr bool has(Value value) const {
    return (bits >> static_cast<unsigned>(value) & 1U) != 0;
  }
};

inline constexpr std::array<std::string_view, 2> communicator_names{"intra", "inter"};

struct Match {
  NameSet collectives;
  /// By `Call::inter`.
  NameSet communicators;
  /// Where it is stated, only reductions match.
  NameSet ops;
  Range bytes;
  Range ranks;
  Range nodes;
};

struct Rule {
  /// Never empty: a rule without a name is called by its number. Show it through `printable`.
  std::string name;
  Action action;
  Match match;
  /// As the user gave them; `action.bound` is what comes of them.
  std::optional<double> abs_error;
  std::optional<double> rel_error;
  bool built_in = false;
  /// Where it starts in the policy file.
  int line = 0;

  [[nodiscard]] bool is_native() const { return action.algorithm == Algorithm::native; }
};

struct Policy {
  std::vector<Rule> rules;
};

/// The first of a rule's conditions that a call fails, named as its key is.
enum class Mismatch : std::uint8_t {
  none,
  collective,
  communicator,
  op,
  min_ranks,
  max_ranks,
  min_nodes,
  max_nodes,
  min_bytes,
  max_bytes,
};
inline constexpr std::array<std::string_view, 10> mismatch_keys{
    "",          "collective", "communicator", "op",        "min_ranks",
    "max_ranks", "min_nodes",  "max_nodes",    "min_bytes", "max_bytes"};

Mismatch mismatch(const Match& match, const Call& call);

}  // namespace venturi
