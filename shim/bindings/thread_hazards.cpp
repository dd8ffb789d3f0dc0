#include "shim/bindings/thread_hazards.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "shim/bindings/elf_object.h"
#include "shim/implementation.h"
#include "shim/loader/environment.h"

namespace venturi {
namespace {

/// In lower case, so that C's names and Fortran's compare alike.
std::vector<std::string> mpi_imports(const ElfObject& object) {
  std::vector<std::string> names;
  for (const ElfObject::Symbol& symbol : object.symbols()) {
    if (symbol.st_shndx != SHN_UNDEF) continue;
    std::string name(object.name_of(symbol));
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    // The last are the C++ bindings of MPI-2.
    if (name.starts_with("mpi_") || name.starts_with("mpix_") || name.starts_with("_zn3mpi")) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

/// The first object that imports a function for which `is_hazard` holds. A binding such as mpi4py
/// imports all of MPI, whatever the program uses. We know one by a function that programs have no
/// use for.
std::string find_importer(bool (*is_hazard)(std::string_view name)) {
  for (const ElfObject& object : ElfObject::all_loaded()) {
    const std::vector<std::string> names = mpi_imports(object);
    const bool is_binding = std::ranges::count(names, "mpi_comm_join") != 0;
    if (!is_binding && std::ranges::any_of(names, is_hazard)) return object.name();
  }
  return {};
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool takes_callback_run_under_lock(std::string_view name) {
  return contains(name, "create_errhandler") || contains(name, "errhandler_create") ||
         contains(name, "grequest_start");
}

bool takes_datatype_callback(std::string_view name) {
  return contains(name, "type") && contains(name, "create_keyval");
}

bool makes_window_between_nodes(std::string_view name) {
  return name.starts_with("mpi_win_create") ||
         (name.starts_with("mpi_win_allocate") && !contains(name, "shared"));
}

/// MPI deletes a freed datatype with its last message, which the worker's progress may complete.
std::string find_datatype_callback() {
  const std::string importer = find_importer(takes_datatype_callback);
  if (importer.empty()) return {};
  return importer + " has attributes on datatypes, whose callbacks MPI could run on another thread";
}

/// MPICH holds a lock while it calls these callbacks, and aborts or hangs if they call MPI.
std::string find_locked_callback() {
  const std::string importer = find_importer(takes_callback_run_under_lock);
  if (importer.empty()) return {};
  return importer +
         " has error handlers or generalized requests, whose callbacks could not call this MPI "
         "under MPI_THREAD_MULTIPLE";
}

/// Open MPI 4 picks this component where no other fits, as over TCP, and only once a window is
/// made.
std::string find_need_for_osc_pt2pt() {
  constexpr std::string_view refusal = "Open MPI's osc pt2pt, which refuses MPI_THREAD_MULTIPLE";
  const std::string_view components = loader::setting("OMPI_MCA_osc");
  const bool excludes = components.starts_with('^');
  const bool is_named = contains(components, "pt2pt");
  if (is_named && !excludes) return fmt::format("OMPI_MCA_osc names {}", refusal);
  if (is_named || !(excludes || components.empty())) return {};
  const std::string importer = find_importer(makes_window_between_nodes);
  if (importer.empty()) return {};
  return fmt::format("{} makes windows and may need {}; if it does not, set OMPI_MCA_osc=^pt2pt",
                     importer, refusal);
}

}  // namespace

std::string find_thread_hazard() {
  if (std::string hazard = find_datatype_callback(); !hazard.empty()) return hazard;
  if (!is_open_mpi()) return find_locked_callback();
  return is_open_mpi_4_or_older() ? find_need_for_osc_pt2pt() : std::string();
}

}  // namespace venturi
