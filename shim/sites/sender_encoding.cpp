#include "shim/sites/sender_encoding.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "compress/element.h"
#include "compress/likeness.h"

namespace venturi {
namespace {

bool all_looks_like(Element real, const UserBuffer& data) {
  if (data.on_device()) return false;
  if (const std::byte* all = data.direct(0, data.size()))
    return looks_like(real, {all, data.size()});
  std::vector<std::byte> piece(std::size_t{32} << 10);
  for (std::uint64_t at = 0; at < data.size(); at += piece.size()) {
    piece.resize(std::min<std::uint64_t>(piece.size(), data.size() - at));
    data.read(at, piece);
    if (!looks_like(real, piece)) return false;
  }
  return true;
}

}  // namespace

SenderEncoding choose_encoding(const Action& action, const Allowance& allowance,
                               const UserBuffer& data, std::optional<Op> op,
                               std::uint64_t block_divisor) {
  const Encoding lossless{action.codec, data.element()};
  if (!action.bound.allows_loss()) return {lossless};
  if (allowance.rebuilt) return {lossless, BoundUse::rebuilt};
  if (!allowance.bound.allows_loss()) return {lossless, BoundUse::no_site};
  if (op && !may_be_lossy(*op)) return {lossless, BoundUse::exact_op};

  const bool retypes = data.is_untyped() && !op;
  const Element element = retypes ? allowance.bytes_as : data.element();
  if (!is_floating(element)) return {lossless, retypes ? BoundUse::bytes : BoundUse::not_reals};
  if (!allowance.lossy_types.has(element)) return {lossless, BoundUse::other_type};
  if (retypes && (block_divisor % word_bytes_of(element) != 0 || !all_looks_like(element, data))) {
    return {lossless, BoundUse::unlike_reals};
  }
  return {{action.codec, element, allowance.bound}, BoundUse::applied};
}

}  // namespace venturi
