#include "tools/bench/mpi/native_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

#include "algorithms/collectives.h"
#include "config/decide.h"
#include "config/text.h"

namespace venturi::bench {
namespace {

using Candidates = std::vector<NativeSettings>;

constexpr std::array segment_sizes{32 << 10, 128 << 10};

constexpr const char* open_mpi_switch = "OMPI_MCA_coll_tuned_use_dynamic_rules";
constexpr std::string_view open_mpi_prefix = "OMPI_MCA_";
constexpr auto open_mpi_segmented =
    std::to_array<std::string_view>({"chain", "pipeline", "split_binary_tree", "binary_tree",
                                     "binary", "binomial", "knomial", "segmented_ring"});

/// Left out are those that only work in place, and variants that add little to one listed here.
constexpr auto mpich_algorithms =
    std::to_array<std::string_view>({"binomial",
                                     "brucks",
                                     "nb",
                                     "pairwise",
                                     "recursive_doubling",
                                     "recursive_halving",
                                     "reduce_scatter_allgather",
                                     "reduce_scatter_gather",
                                     "ring",
                                     "scatter_recursive_doubling_allgather",
                                     "scatter_ring_allgather",
                                     "scattered",
                                     "smp",
                                     "sched_binomial",
                                     "sched_blocked",
                                     "sched_brucks",
                                     "sched_pairwise",
                                     "sched_permuted_sendrecv",
                                     "sched_recursive_doubling",
                                     "sched_recursive_halving",
                                     "sched_reduce_scatter_allgather",
                                     "sched_reduce_scatter_gather",
                                     "sched_ring",
                                     "sched_scatter_recursive_doubling_allgather",
                                     "sched_scatter_ring_allgather",
                                     "sched_smp",
                                     "tsp_ring",
                                     "tsp_scattered",
                                     "tsp_tree"});

NativeSettings with(NativeSettings settings, Assignment assignment, std::string text) {
  settings.assignments.push_back(std::move(assignment));
  settings.environment.push_back(std::move(text));
  return settings;
}

/// Adds the algorithm with each segment size, or once if it has no variable for that.
void add_segmented(Candidates& candidates, const NativeSettings& algorithm,
                   const std::string& size_variable, std::string_view prefix) {
  const auto variable = ControlVariable::find(size_variable);
  if (!variable) {
    candidates.push_back(algorithm);
    return;
  }
  for (const int size : segment_sizes) {
    candidates.push_back(
        with(algorithm, {*variable, size}, fmt::format("{}{}={}", prefix, size_variable, size)));
  }
}

Candidates open_mpi_candidates(const Case& c) {
  const bool blocking = c.form == Form::blocking;
  const std::string variable_name =
      fmt::format("coll_{}{}_algorithm", blocking ? "tuned_" : "libnbc_i", name(c.collective));
  const auto variable = ControlVariable::find(variable_name);
  if (!variable) return {};
  NativeSettings base;
  if (blocking) base.environment = {fmt::format("{}=1", open_mpi_switch)};
  Candidates candidates;
  for (const auto& [algorithm, value] : variable->named_values()) {
    // The second fails on any other number of ranks, and a setting holds for all communicators.
    if (algorithm == "ignore" || algorithm == "two_proc") continue;
    const NativeSettings settings = with(
        base, {*variable, value}, fmt::format("{}{}={}", open_mpi_prefix, variable_name, value));
    if (has_one_vector(c.collective) && std::ranges::count(open_mpi_segmented, algorithm) > 0) {
      add_segmented(candidates, settings, variable_name + "_segmentsize", open_mpi_prefix);
    } else {
      candidates.push_back(settings);
    }
  }
  return candidates;
}

/// MPICH names a variable's values only in its description, in order, each as "name - meaning".
/// Nothing parts a name from the meaning before it, so only known names can be recognised.
std::vector<NamedValue> described_algorithms(std::string_view description) {
  constexpr std::string_view dash = " - ";
  std::vector<NamedValue> found;
  int value = 0;
  for (auto end = description.find(dash); end != std::string_view::npos;
       end = description.find(dash, end + 1), ++value) {
    const std::string_view before = trim(description.substr(0, end));
    const auto* known = std::ranges::find_if(mpich_algorithms, [&](std::string_view algorithm) {
      return before.ends_with(algorithm) && !before.ends_with(fmt::format("_{}", algorithm));
    });
    if (known != mpich_algorithms.end()) found.push_back({std::string(*known), value});
  }
  return found;
}

/// `call` is such as "IBCAST". Only algorithms whose names start with `family` are taken.
Candidates mpich_candidates(const std::string& call, const NativeSettings& base = {},
                            std::string_view family = "") {
  const std::string stem = "MPIR_CVAR_" + call;
  const std::string variable_name = stem + "_INTRA_ALGORITHM";
  const auto variable = ControlVariable::find(variable_name);
  if (!variable) return {};
  Candidates candidates;
  for (const auto& [algorithm, value] : described_algorithms(variable->description())) {
    if (!algorithm.starts_with(family)) continue;
    const NativeSettings settings =
        with(base, {*variable, value}, fmt::format("{}={}", variable_name, algorithm));
    if (algorithm == "nb") {
      // This hands the call to its nonblocking form, whose other families repeat the blocking ones.
      const Candidates borrowed = mpich_candidates("I" + call, settings, "tsp_");
      candidates.insert(candidates.end(), borrowed.begin(), borrowed.end());
    } else if (algorithm == "tsp_ring") {
      add_segmented(candidates, settings, stem + "_RING_CHUNK_SIZE", "");
    } else if (algorithm == "tsp_tree") {
      add_segmented(candidates, settings, stem + "_TREE_PIPELINE_CHUNK_SIZE", "");
    } else {
      candidates.push_back(settings);
    }
  }
  return candidates;
}

}  // namespace

void allow_native_settings() { setenv(open_mpi_switch, "1", 1); }

std::vector<NativeSettings> native_candidates(const Case& c) {
  // Between two groups, each MPI has only one way to make a call.
  if (c.form == Form::send || c.groups) return {};
  Candidates candidates = open_mpi_candidates(c);
  if (!candidates.empty()) return candidates;
  return mpich_candidates(upper_case(name(Call{.collective = c.collective, .form = c.form})));
}

}  // namespace venturi::bench
