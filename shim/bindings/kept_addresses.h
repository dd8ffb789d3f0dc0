// Finds the addresses of functions wherever a process has kept them: in a variable, on the heap or
// on a stack. It looks at every aligned word of private memory that has been written to.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace venturi {

class Redirection {
 public:
  Redirection(std::uintptr_t from, std::uintptr_t to) : inverted_from_(~from), to_(to) {}

  [[nodiscard]] std::uintptr_t from() const { return ~inverted_from_; }
  [[nodiscard]] std::uintptr_t to() const { return to_; }

 private:
  /// So that the search does not find this one.
  std::uintptr_t inverted_from_;
  std::uintptr_t to_;
};

/// Changes each such address, except where `is_spared` holds for its place. Empty if none is left,
/// else why some may be.
std::string redirect_kept_addresses(std::span<Redirection> redirections,
                                    const std::function<bool(const void* place)>& is_spared);

}  // namespace venturi
