#include "config/rdma.h"

#include <glob.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <span>
#include <string>

namespace venturi {
namespace {

template <class Predicate>
bool any_path(const char* pattern, Predicate holds) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freed_at_end(&found, globfree);
  return glob(pattern, GLOB_NOSORT, nullptr, &found) == 0 &&
         std::ranges::any_of(std::span(found.gl_pathv, found.gl_pathc), holds);
}

/// The file says "4: ACTIVE". Many Ethernet adapters list a port that is down.
bool is_active(const char* state_path) {
  std::string number;
  std::string state;
  std::ifstream(state_path) >> number >> state;
  return state == "ACTIVE";
}

}  // namespace

bool has_rdma_device() {
  return any_path("/sys/class/infiniband/*/ports/*/state", is_active) ||
         any_path("/sys/class/cxi/cxi*", [](const char*) { return true; });
}

}  // namespace venturi
