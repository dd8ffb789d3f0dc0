#include "shim/bindings/rebinding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "shim/bindings/elf_object.h"
#include "shim/bindings/kept_addresses.h"

namespace venturi {
namespace {

using Address = ElfObject::Address;
using Symbol = ElfObject::Symbol;

bool is_defined(const Symbol& symbol) { return symbol.st_shndx != SHN_UNDEF; }

bool has_symbol(const ElfObject& object, std::string_view name, bool defined) {
  return std::ranges::any_of(object.symbols(), [&](const Symbol& symbol) {
    return is_defined(symbol) == defined && object.name_of(symbol) == name;
  });
}

/// One of the MPI library's definitions.
struct Target {
  Symbol* symbol;
  Address original;
  const Replacement* replacement;

  [[nodiscard]] Address ours() const { return reinterpret_cast<Address>(replacement->function); }
};

using Targets = std::map<std::string_view, Target>;

Targets find_targets(const ElfObject& mpi, std::span<const Replacement> replacements) {
  Targets targets;
  for (Symbol& symbol : mpi.symbols()) {
    const std::string_view name = mpi.name_of(symbol);
    const std::string_view plain = name.substr(name.starts_with('P') ? 1 : 0);
    if (!is_defined(symbol) || !plain.starts_with("MPI")) continue;
    const auto found = std::ranges::find(replacements, plain, &Replacement::name);
    if (found == replacements.end()) continue;
    targets[name] = {&symbol, mpi.base() + symbol.st_value, &*found};
  }
  return targets;
}

/// A profiler that calls PMPI by name comes to us. Another may have kept the MPI's own addresses.
std::string find_opaque_wrapper(const ElfObject& object, const Targets& targets) {
  // Every release of libventuri.so has this.
  if (has_symbol(object, "MPI_BCAST_F08", true) && !has_symbol(object, "PMPI_Bcast", false)) {
    return {};
  }
  for (const Symbol& symbol : object.symbols()) {
    const std::string_view name = object.name_of(symbol);
    if (!is_defined(symbol) || !(name.starts_with("MPI_") || name.starts_with("PMPI_"))) continue;
    const std::string profiled = fmt::format("P{}", name.substr(name.find('M')));
    if (targets.contains(profiled) && !has_symbol(object, profiled, false)) {
      return fmt::format("{} defines {}, and may reach the MPI past this library", object.name(),
                         name);
    }
  }
  return {};
}

/// With `stays_native`, even the slots that are not resolved yet keep the MPI's own function.
bool redirect_slots(const ElfObject& object, const Targets& targets, bool stays_native) {
  bool stored = true;
  object.for_each_slot([&](const Symbol& symbol, Address& slot) {
    const auto found = targets.find(object.name_of(symbol));
    if (found == targets.end()) return;
    const Target& target = found->second;
    if (stays_native == (slot == target.original)) return;
    stored = object.store(slot, stays_native ? target.original : target.ours()) && stored;
  });
  return stored;
}

std::string cannot_write(const ElfObject& object) {
  return "the system forbids changing the symbol bindings of " + object.name();
}

}  // namespace

std::string rebind(std::span<const Replacement> receiving, std::span<const Replacement> others) {
  const std::vector<ElfObject> objects = ElfObject::all_loaded();
  const auto mpi = std::ranges::find_if(
      objects, [](const ElfObject& object) { return has_symbol(object, "PMPI_Comm_rank", true); });
  const auto backend = std::ranges::find_if(objects, [](const ElfObject& object) {
    return object.contains(reinterpret_cast<const void*>(&rebind));
  });
  if (mpi == objects.end() || backend == objects.end()) return "the MPI library was not found";
  if (has_symbol(*mpi, "mpi_recv_", true)) {
    return mpi->name() + " holds its own Fortran bindings, whose calls cannot be seen";
  }
  Targets targets = find_targets(*mpi, receiving);
  if (!targets.contains("PMPI_Recv")) return mpi->name() + " does not define PMPI_Recv";
  for (const ElfObject& object : objects) {
    if (&object == &*mpi) continue;
    if (std::string why = find_opaque_wrapper(object, targets); !why.empty()) return why;
  }

  targets.merge(find_targets(*mpi, others));

  // In this order a failure leaves every call working.
  for (const auto& [name, target] : targets) {
    *target.replacement->original = reinterpret_cast<void*>(target.original);
  }
  for (const auto& object : {backend, mpi}) {
    if (!redirect_slots(*object, targets, true)) return cannot_write(*object);
  }
  for (const auto& [name, target] : targets) {
    if (!mpi->store(target.symbol->st_value, target.ours() - mpi->base())) {
      return cannot_write(*mpi);
    }
  }
  // Listed again, since another thread may have loaded one before the symbols changed.
  for (const ElfObject& object : ElfObject::all_loaded()) {
    const bool stays_native = object.base() == mpi->base() || object.base() == backend->base();
    if (!stays_native && !redirect_slots(object, targets, false)) return cannot_write(object);
  }
  std::vector<Redirection> redirections;
  for (const auto& [name, target] : targets)
    redirections.emplace_back(target.original, target.ours());
  // A caller may hold one in a register, which this puts on the stack.
  __builtin_unwind_init();
  return redirect_kept_addresses(redirections, [&](const void* place) {
    return mpi->contains(place) || backend->contains(place);
  });
}

}  // namespace venturi
