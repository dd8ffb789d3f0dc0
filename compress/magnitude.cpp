#include <algorithm>
#include <cmath>

#include "compress/float_environment.h"
#include "compress/frame.h"

namespace venturi {
namespace {

template <class R>
[[gnu::noinline]] double largest_of(ConstBytes values) {
  double largest = 0;
  for (std::size_t at = 0; at + sizeof(R) <= values.size(); at += sizeof(R)) {
    const double magnitude = std::abs(load_as<R>(&values[at]));
    if (magnitude < smallest_fill_value) largest = std::max(largest, magnitude);
  }
  return largest;
}

}  // namespace

double largest_magnitude(Element element, ConstBytes values) {
  if (!is_floating(element)) return 0;
  const VectorEnvironment environment;
  return is_single(element) ? largest_of<float>(values) : largest_of<double>(values);
}

}  // namespace venturi
