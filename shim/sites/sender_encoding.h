// How one sender encodes its data in one call.
#pragma once

#include <cstdint>
#include <optional>

#include "config/allowance.h"
#include "config/report/bound_uses.h"
#include "shim/datatype/user_buffer.h"

namespace venturi {

struct SenderEncoding {
  void drop_bound(BoundUse cause) {
    encoding.bound = {};
    use = cause;
  }

  /// Its bound is the one that applies.
  Encoding encoding;
  /// Nothing if the call has no bound, wherever it is made from.
  std::optional<BoundUse> use;
};

/// Reads all of `data` if `bytes_as` applies to it. Data that is cut into blocks gives the greatest
/// common divisor of their sizes as `block_divisor`, since no real may be cut in two.
SenderEncoding choose_encoding(const Action& action, const Allowance& allowance,
                               const UserBuffer& data, std::optional<Op> op = std::nullopt,
                               std::uint64_t block_divisor = 0);

}  // namespace venturi
