#include "algorithms/schedules/routes.h"

#include <bit>

namespace venturi {
namespace {

Links chain(int place, int places) {
  Links result;
  if (place > 0) result.parent = place - 1;
  if (place + 1 < places) result.children = {place + 1};
  return result;
}

Links star(int place, int places) {
  if (place > 0) return {.parent = 0};
  Links result;
  for (int child = 1; child < places; ++child) result.children.push_back(child);
  return result;
}

Links binomial(int place, int places) {
  Links result;
  const int span =
      place == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(places))) : place & -place;
  if (place > 0) result.parent = place - span;
  for (int distance = span / 2; distance > 0; distance /= 2) {
    if (place + distance < places) result.children.push_back(place + distance);
  }
  return result;
}

// A heap on 1 to n - 1 has its inner places in the lower half; its mirror image, in the upper.
Links heap(int place, int places, bool mirrored) {
  const auto image = [&](int p) { return mirrored && p > 0 ? places - p : p; };
  const int index = image(place);
  Links result;
  if (index > 0) result.parent = image(index / 2);
  for (const int child : {2 * index, 2 * index + 1}) {
    if (child > 0 && child < places) result.children.push_back(image(child));
  }
  return result;
}

}  // namespace

Links links(TreeShape route, int place, int places) {
  if (route == TreeShape::chain) return chain(place, places);
  if (route == TreeShape::star) return star(place, places);
  if (route == TreeShape::binomial) return binomial(place, places);
  return heap(place, places, route == TreeShape::second_of_two);
}

}  // namespace venturi
