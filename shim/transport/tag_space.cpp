#include "shim/transport/tag_space.h"

#include <bit>
#include <mutex>
#include <vector>

#include "shim/errors.h"

namespace venturi {
namespace {

using Width = TagSpace::Width;

struct Spaces {
  struct OfOneWidth {
    std::size_t made = 0;
    std::vector<int> free;
  };

  OfOneWidth& of(Width width) { return width == Width::notes ? narrow : wide; }

  std::mutex mutex;
  int next_tag = TagSpace::notice_tag + 1;
  OfOneWidth narrow;
  OfOneWidth wide;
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

std::optional<TagSpace> TagSpace::take(Width width) {
  // A call without a channel can go natively, but a queue cannot do without its tags.
  const int limit = width == Width::notes ? largest_tag() : largest_tag() / 8 * 7;
  Spaces& all = spaces();
  const std::lock_guard lock(all.mutex);
  auto& [made, free] = all.of(width);
  if (free.empty()) {
    if (all.next_tag > limit - int(width)) return std::nullopt;
    // Now, so that giving one back cannot fail.
    free.reserve(std::bit_ceil(++made));
    return TagSpace(std::exchange(all.next_tag, all.next_tag + int(width)), width);
  }
  const int first = free.back();
  free.pop_back();
  return TagSpace(first, width);
}

TagSpace::~TagSpace() {
  if (!owned_) return;
  const std::lock_guard lock(spaces().mutex);
  spaces().of(*owned_).free.push_back(first_);
}

}  // namespace venturi
