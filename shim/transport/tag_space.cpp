#include "shim/transport/tag_space.h"

#include <bit>
#include <mutex>
#include <vector>

#include "shim/errors.h"

namespace venturi {
namespace {

struct Spaces {
  std::mutex mutex;
  /// The first two are set aside.
  int made = 2;
  std::vector<int> free;
};

// Never destroyed: communicators may be freed while the process exits.
Spaces& spaces() {
  static Spaces& instance = *new Spaces;
  return instance;
}

int largest_tag() {
  int* value = nullptr;
  int found = 0;
  check_raised(PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&value), &found));
  return *value;
}

}  // namespace

std::optional<TagSpace> TagSpace::take() {
  const int most = largest_tag() / tags;
  Spaces& all = spaces();
  const std::lock_guard lock(all.mutex);
  if (all.free.empty()) {
    if (all.made == most) return std::nullopt;
    // Now, so that giving one back cannot fail.
    all.free.reserve(std::bit_ceil(std::size_t(all.made)));
    return TagSpace(all.made++ * tags);
  }
  const int first = all.free.back();
  all.free.pop_back();
  return TagSpace(first);
}

TagSpace::~TagSpace() {
  if (!owned_) return;
  const std::lock_guard lock(spaces().mutex);
  spaces().free.push_back(first_);
}

}  // namespace venturi
