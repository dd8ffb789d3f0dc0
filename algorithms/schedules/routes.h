// The trees that flows follow: pure arithmetic on places 0 to n - 1, with the root at 0.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace venturi {

enum class TreeShape : std::uint8_t {
  chain,
  /// Every other place is a child of the root.
  star,
  /// Log depth. Flows from consecutive roots load all links alike.
  binomial,
  /// Two binary trees under the root. A place that has children in one is a leaf in the other, so a
  /// half of the data on each loads no link with more than the whole.
  first_of_two,
  second_of_two,
};

struct Links {
  std::optional<int> parent;
  std::vector<int> children;
};

Links links(TreeShape route, int place, int places);

}  // namespace venturi
