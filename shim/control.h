// What benchmarks and tests may ask of the back end that libventuri.so has loaded in their process.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <chrono>
#include <cstdint>
#include <string_view>

#include "algorithms/names.h"
#include "config/routing/measured_link.h"
#include "shim/loader/backend_symbol.h"

namespace venturi {

/// This process's totals over its accelerated calls.
struct Traffic {
  std::uint64_t accelerated_calls = 0;
  /// Sent to other nodes, before and after encoding. On a single node all that is sent counts.
  std::uint64_t raw_bytes = 0;
  std::uint64_t wire_bytes = 0;
  /// Received from other nodes, encoded.
  std::uint64_t received_bytes = 0;
  /// Put into the node's shared segment.
  std::uint64_t shared_bytes = 0;
  /// Calls that were spent on learning which path is fastest.
  std::uint64_t trials = 0;
  Algorithm last_algorithm = Algorithm::native;
  /// What the library added to MPI_Init.
  std::chrono::nanoseconds init_time{};
};

struct Control {
  Traffic (*traffic)();
  /// Replaces the policy with this TOML text, to which the VENTURI_ variables still apply. All
  /// ranks pass the same text while no collective runs, and then use communicators on which none
  /// has run yet. False, with a message on stderr, if the text is no valid policy.
  bool (*use_policy)(const char* toml);
  /// Maps the job's nodes again, as MPI_Init did. Collective, and under the same conditions.
  void (*map_nodes)();
  /// Replaces what was measured of the network, until the nodes are mapped again. Likewise.
  void (*assume_link)(MeasuredLink link);
  /// How long a call makes no progress before it says so.
  void (*set_stall_time)(std::chrono::milliseconds time);
};

/// Null unless libventuri.so is preloaded and MPI has been initialised through it.
inline const Control* find_control() {
  const char* path = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        if (std::string_view(object->dlpi_name).find("/libventuri-") == std::string_view::npos) {
          return 0;
        }
        *static_cast<const char**>(found) = object->dlpi_name;
        return 1;
      },
      static_cast<void*>(&path));
  void* backend = path == nullptr ? nullptr : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (backend == nullptr) return nullptr;
  const auto lookup = reinterpret_cast<BackendLookup>(dlsym(backend, backend_symbol));
  return static_cast<const Control*>(lookup("control"));
}

}  // namespace venturi
