#include "compress/constant.h"

#include <algorithm>

namespace venturi {
namespace {

constexpr std::size_t max_period = 16;
constexpr std::size_t header_bytes = 6;

bool has_period(ConstBytes bytes, std::size_t period) {
  return bytes[0] == bytes[period] &&
         std::memcmp(bytes.data(), &bytes[period], bytes.size() - period) == 0;
}

}  // namespace

std::size_t encode_constant(ConstBytes chunk, Bytes frame) {
  // Two periods that both hold this far are multiples of a third, so only the shortest can count.
  const ConstBytes head = chunk.first(std::min(chunk.size(), 2 * max_period));
  for (std::size_t period = 1; period <= max_period && period < head.size(); ++period) {
    if (!has_period(head, period)) continue;
    if (header_bytes + period > frame_limit(frame) || !has_period(chunk, period)) return 0;
    Writer out(frame.data());
    out.put(Format::constant);
    // Other frames fail if the receiver expects another size; without this, that would go
    // unnoticed.
    out.put(static_cast<std::uint32_t>(chunk.size()));
    out.put(static_cast<std::uint8_t>(period));
    out.append(chunk.first(period));
    return out.bytes_since(frame.data());
  }
  return 0;
}

bool decode_constant(Reader body, Bytes chunk) {
  if (body.get<std::uint32_t>() != chunk.size()) return false;
  const std::size_t period = body.get<std::uint8_t>();
  const ConstBytes pattern = body.rest();
  if (period == 0 || period != pattern.size() || period > chunk.size()) return false;
  if (period == 1) {
    std::memset(chunk.data(), std::to_integer<int>(pattern[0]), chunk.size());
    return true;
  }
  // Doubles what is filled, as long as the source stays in the L1 cache.
  const std::size_t max_copy = period * 1024;
  std::memcpy(chunk.data(), pattern.data(), period);
  for (std::size_t filled = period; filled < chunk.size();) {
    const std::size_t bytes = std::min({filled, max_copy, chunk.size() - filled});
    std::memcpy(&chunk[filled], chunk.data(), bytes);
    filled += bytes;
  }
  return true;
}

}  // namespace venturi
