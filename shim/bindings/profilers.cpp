#include "shim/bindings/profilers.h"

#include <array>
#include <string>

#include "config/text.h"
#include "shim/errors.h"
#include "shim/loader/object_kinds.h"
#include "shim/log.h"

namespace venturi {
namespace {

constexpr std::array forms{Form::blocking, Form::nonblocking};

/// The bits of a NameSet of collectives, for each of `forms`.
using Wrapped = std::array<std::uint32_t, forms.size()>;

/// Adds the collective of which `symbol` is a C or Fortran name, if there is one.
void add_symbol(std::string_view symbol, Wrapped& wrapped) {
  if (!symbol.starts_with("MPI") && !symbol.starts_with("mpi")) return;
  const std::string in_capitals = upper_case(symbol);
  std::string_view stem = in_capitals;
  const auto strip = [&stem](std::string_view suffix) {
    const bool found = stem.ends_with(suffix);
    if (found) stem.remove_suffix(suffix.size());
    return found;
  };
  for (const char* suffix : {"_", "_", "_LARGE", "_F08TS", "_F08", "_FTS", "_F", "_C"})
    strip(suffix);
  const bool persistent = strip("_INIT");
  for (const Collective collective : collectives) {
    const std::string plain = upper_case(name(collective));
    const bool is_plain = stem == "MPI_" + plain || stem == "MPIX_" + plain;
    if (is_plain || stem == "MPI_I" + plain) {
      wrapped[is_plain && !persistent ? 0 : 1] |= NameSet::bit(collective);
    }
  }
}

/// Those that are defined ahead of the loader, or by what it takes for a serial stub.
Wrapped wrapped_here() {
  Wrapped wrapped{};
  bool past_loader = false;
  any_loaded_object([&](const DynamicSection& object) {
    if (is_venturi(object)) {
      past_loader = true;
    } else if (!past_loader || !knows_pmpi(object)) {
      for (const DynamicSection::Symbol& symbol : object.symbols()) {
        if (symbol.st_shndx != SHN_UNDEF) add_symbol(object.name_of(symbol), wrapped);
      }
    }
    // The loader prefers the MPI's definitions to any later ones.
    return past_loader && object.definition("PMPI_Comm_rank") != nullptr;
  });
  return wrapped;
}

std::vector<Rule> agree_on_native_rules() {
  const Wrapped own = wrapped_here();
  std::array<std::uint32_t, 4> reduced{own[0], own[1], ~own[0], ~own[1]};
  check_raised(PMPI_Allreduce(MPI_IN_PLACE, reduced.data(), reduced.size(), MPI_UINT32_T, MPI_BOR,
                              MPI_COMM_WORLD));
  const auto anywhere = std::span(reduced).first<2>();
  const auto not_everywhere = std::span(reduced).last<2>();
  const bool ranks_differ =
      ((anywhere[0] & not_everywhere[0]) | (anywhere[1] & not_everywhere[1])) != 0;
  if (ranks_differ && job_rank() == 0) {
    say("a profiler wraps collectives on some ranks, so those collectives are native on all");
  }

  std::vector<Rule> rules;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (anywhere[i] == 0) continue;
    rules.push_back({.name = "wrapped by a profiler",
                     .action = {.algorithm = Algorithm::native},
                     .match = {.forms = {NameSet::bit(forms[i])}, .collectives = {anywhere[i]}},
                     .built_in = true});
  }
  return rules;
}

}  // namespace

void keep_profiled_collectives_native(Policy& policy) {
  static const std::vector<Rule> native = agree_on_native_rules();
  policy.rules.insert(policy.rules.begin(), native.begin(), native.end());
}

}  // namespace venturi
