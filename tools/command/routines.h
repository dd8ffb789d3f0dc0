// A report by the routines that call MPI.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "config/report/describe.h"

namespace venturi {

/// All calls of MPI that one routine makes.
struct RoutineCost {
  std::string name;
  /// Of its costliest call: a file and line, or else the module.
  std::string source;
  /// The place that a policy would give for it; empty if its callers are unknown.
  std::string called_from;
  /// The costliest first.
  std::vector<std::string> calls;
  /// What most of its bytes are.
  std::string data;
  double seconds = 0;
  double crossing_bytes = 0;
  /// In seconds, by the `range_error` of the table.
  double saved = 0;
};

/// The `most` that cost or would save the most, in that order.
std::vector<RoutineCost> costly_routines(const Report& report, std::size_t most);

/// Such as ", 86% of that from remap_3d", for the calls of this name that Venturi would take. Empty
/// if their callers are unknown.
std::string main_routine_text(const Report& report, std::string_view calls);

inline constexpr std::string_view routines_title = "The routines that wait most";

/// `with_places` adds the column `called_from`.
Section routines_section(const Report& report, std::size_t most, bool with_places);

}  // namespace venturi
