// A policy: rules that are tried in order, the built-in ones last.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/decide.h"
#include "config/place.h"
#include "config/program.h"

namespace venturi {

/// A bit for each value of an enumeration.
struct NameSet {
  static constexpr std::uint32_t any = UINT32_MAX;
  std::uint32_t bits = any;

  template <class Value>
  static constexpr std::uint32_t bit(Value value) {
    return 1U << static_cast<unsigned>(value);
  }

  template <class Value>
  [[nodiscard]] constexpr bool has(Value value) const {
    return (bits & bit(value)) != 0;
  }
};

template <class Predicate>
constexpr NameSet collectives_that(Predicate holds) {
  NameSet set{0};
  for (const Collective collective : collectives) {
    if (holds(collective)) set.bits |= NameSet::bit(collective);
  }
  return set;
}

inline constexpr std::array<std::string_view, 2> communicator_names{"intra", "inter"};

struct Match {
  /// The keys `nonblocking` and `point_to_point` each add one.
  NameSet forms{NameSet::bit(Form::blocking)};
  /// Sends do not heed it.
  NameSet collectives;
  /// By `Call::inter`.
  NameSet communicators;
  /// Where it is stated, only reductions match.
  NameSet ops;
  Range bytes;
  /// What one rank sends to one other. Only `min` has a key, and only direct collectives heed it.
  Range pair_bytes;
  /// What the ranks of one node send to those of one other, if nodes and blocks are even. Only
  /// `min` has a key, and only Alltoall and its `v` and `w` forms heed it.
  Range link_bytes;
  Range ranks;
  Range nodes;
  /// What sends have for `bytes.min` and `nodes.min`. Their keys set both; the defaults differ.
  std::uint64_t min_send_bytes = 16384;
  std::uint64_t min_send_nodes = 2;

  [[nodiscard]] Range bytes_for(Form form) const {
    return {form == Form::send ? min_send_bytes : bytes.min, bytes.max};
  }
  [[nodiscard]] Range nodes_for(Form form) const {
    return {form == Form::send ? min_send_nodes : nodes.min, nodes.max};
  }
};

/// As the user gave them.
struct StatedBounds {
  std::optional<double> abs_error;
  std::optional<double> rel_error;
  std::optional<double> range_error;

  [[nodiscard]] bool states_bound() const { return abs_error || rel_error || range_error; }
  /// All bounds hold, so one that is zero allows no loss.
  [[nodiscard]] bool states_zero_bound() const {
    return abs_error == 0.0 || rel_error == 0.0 || range_error == 0.0;
  }
  [[nodiscard]] Bound stated_bound() const {
    return {abs_error.value_or(0), rel_error.value_or(0), range_error.value_or(0)};
  }
};

/// A `[[rule.site]]`: bounds for those of a rule's calls that are made from certain places. They
/// replace the rule's own; a site that states none has the rule's.
struct Site : StatedBounds {
  /// Never empty.
  std::vector<Place> called_from;
  /// The rule's hold as well.
  LossyTypes lossy_types;
  /// `f64` or `f32` if the site's MPI_BYTE, MPI_CHAR and MPI_PACKED data holds such reals.
  Element bytes_as = Element::bytes;
  /// What comes of the stated bounds, the rule's keys and the variables.
  Bound bound;
  /// Where it starts in the policy file.
  int line = 0;

  [[nodiscard]] bool matches(const Caller& caller) const {
    return std::ranges::any_of(called_from, [&](const Place& p) { return p.matches(caller); });
  }
};

struct Rule : StatedBounds {
  /// Never empty: a rule without a name is called by its number. Show it through `printable`.
  std::string name;
  Action action;
  Match match;
  /// Of executables or scripts; none for any. `for_program` heeds them, and `decide` does not.
  std::optional<std::vector<std::string>> programs;
  /// Sizes of MPI_COMM_WORLD in rising order; none for any. `for_job_size` heeds them.
  std::optional<std::vector<int>> job_ranks;
  /// The first that matches any of a call's callers gives the call its bound.
  std::vector<Site> sites;
  /// For calls that match no site. Ranks may enter one call from different sites and must route it
  /// alike, so `action.bound` allows loss if this or any site's does.
  Bound own_bound;
  /// A variable's bound is for jobs of any size, and the rule's own can then only tighten it.
  bool has_variables_bound = false;
  /// The forms that only a variable makes it take, if the policy gives it a bound.
  NameSet forms_added_to_bound{0};
  bool built_in = false;
  /// Where it starts in the policy file.
  int line = 0;

  [[nodiscard]] bool is_native() const { return action.algorithm == Algorithm::native; }
  [[nodiscard]] bool lists(int job_size) const {
    return job_ranks && std::binary_search(job_ranks->begin(), job_ranks->end(), job_size);
  }
  [[nodiscard]] bool is_for_other_sizes(int job_size) const {
    return job_ranks && !lists(job_size);
  }
  /// Such a rule only records that its `job_ranks` were tried and need no rule.
  [[nodiscard]] bool only_lists_sizes() const {
    return job_ranks && match.collectives.bits == 0 && !match.forms.has(Form::send);
  }
  /// Whether it or any of its sites states a bound that allows loss.
  [[nodiscard]] bool states_loss_anywhere() const {
    return stated_bound().allows_loss() || std::ranges::any_of(sites, [](const Site& site) {
             return site.stated_bound().allows_loss();
           });
  }
};

struct Policy {
  std::vector<Rule> rules;
};

/// Whether the rule holds in a job of this program.
bool holds_for(const Rule& rule, const Program& program);

/// The rules in force in such a job.
Policy for_program(Policy policy, const Program& program);

/// Whether any of a program's rules lists this size in `job_ranks`.
bool lists(const Policy& policy, int job_size);

/// A program's rules in a job of this size. Those for other sizes are lossless, or are left out if
/// this size has rules of its own.
Policy for_job_size(Policy policy, int job_size);

/// The first of a rule's conditions that a call fails, named as its key is.
enum class Mismatch : std::uint8_t {
  none,
  nonblocking,
  point_to_point,
  collective,
  communicator,
  op,
  min_ranks,
  max_ranks,
  min_nodes,
  max_nodes,
  min_bytes,
  max_bytes,
  min_pair_bytes,
  min_link_bytes,
};
inline constexpr std::array<std::string_view, 14> mismatch_keys{
    "",          "nonblocking", "point_to_point", "collective",    "communicator",
    "op",        "min_ranks",   "max_ranks",      "min_nodes",     "max_nodes",
    "min_bytes", "max_bytes",   "min_pair_bytes", "min_link_bytes"};

Mismatch mismatch(const Match& match, const Call& call);

}  // namespace venturi
