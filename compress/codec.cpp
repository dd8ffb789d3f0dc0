// Chooses the frame for a chunk.
#include "compress/codec.h"

#include <algorithm>

#include "compress/constant.h"
#include "compress/float_environment.h"
#include "compress/lossless.h"
#include "compress/workspace.h"
#include "compress/zfp_frame.h"

namespace venturi {
namespace {

// A bounded frame larger than this share of its chunk suggests a bound finer than the data.
constexpr double suspicious_share = 1.0 / 3;

std::size_t encode_on_grid(const Encoding& encoding, ConstBytes chunk, Bytes frame,
                           Workspace::Memory& memory) {
  auto packing = bounded_packing(encoding.element, encoding.bound);
  if (!packing) return 0;
  packing->exact = encoding.exact;
  if (packing->mapping == Mapping::relative) {
    const Traits traits = traits_of(take_sample(chunk, memory.sample), packing->word_bytes);
    packing->sign_last = traits.mixed_signs;
    if (traits.fill_stands_apart) packing->fill = traits.fill;
  }
  return encode_packed(*packing, chunk, frame, memory);
}

// Not inlined, here and below, lest arithmetic move out of the caller's VectorEnvironment.
[[gnu::noinline]] Encoded encode_varied(const Encoding& encoding, ConstBytes chunk, Bytes frame,
                                        Workspace::Memory& memory) {
  const bool wants_zfp = encoding.codec == Codec::zfp && is_floating(encoding.element);
  if (wants_zfp && !encoding.exact) {
    const std::size_t bytes = encode_zfp(encoding.element, encoding.bound, chunk, frame, memory);
    if (bytes > 0) return {bytes, encoding.bound.allows_loss()};
  }

  const bool on_grid = encoding.codec != Codec::lz4 && !(wants_zfp && encoding.exact);
  const std::size_t bytes = on_grid ? encode_on_grid(encoding, chunk, frame, memory) : 0;
  const Encoded bounded{bytes, bytes > 0 && !encoding.exact};
  const double share =
      bytes > 0 ? static_cast<double>(bytes) / static_cast<double>(chunk.size()) : 1;
  if (share < suspicious_share) return bounded;

  const LosslessPlan plan = plan_lossless(encoding.codec, encoding.element, chunk, memory);
  if (plan.share > share * largest_useful_share) return bounded;
  const std::size_t lossless_bytes = encode_lossless(plan.method, chunk, frame, memory);
  if (bytes == 0 || (lossless_bytes > 0 && lossless_bytes <= bytes)) return {lossless_bytes, false};
  // The sample misled, and the better frame has been overwritten.
  return {encode_on_grid(encoding, chunk, frame, memory), bounded.lossy};
}

[[gnu::noinline]] bool samples_shrink(Element element, ConstBytes data, Workspace::Memory& memory) {
  constexpr std::size_t max_parts = 4;
  constexpr std::size_t part_unit = std::size_t{256} << 10;
  const std::size_t parts = std::clamp<std::size_t>(data.size() / part_unit, 1, max_parts);
  const std::size_t part_bytes = data.size() / parts / part_unit * part_unit;
  double shares = 0;
  for (std::size_t part = 0; part < parts; ++part) {
    const ConstBytes rest = data.subspan(part * part_bytes);
    const ConstBytes piece = part + 1 < parts ? rest.first(part_bytes) : rest;
    shares += plan_lossless(Codec::automatic, element, piece, memory).share;
  }
  return shares <= largest_useful_share * static_cast<double>(parts);
}

}  // namespace

Workspace::Workspace() : memory_(std::make_unique_for_overwrite<Memory>()) {}
Workspace::~Workspace() = default;

Encoded encode(const Encoding& encoding, ConstBytes chunk, Bytes frame, Workspace& workspace) {
  if (encoding.codec == Codec::raw || chunk.empty() || chunk.size() > max_chunk_bytes ||
      frame.size() < chunk.size() + frame_slack_bytes) {
    return {};
  }
  frame = frame.first(chunk.size() - 1 + frame_slack_bytes);
  if (const std::size_t bytes = encode_constant(chunk, frame)) return {bytes, false};
  const VectorEnvironment environment;
  return encode_varied(encoding, chunk, frame, workspace.memory());
}

bool decode(ConstBytes frame, Bytes chunk, Workspace& workspace) {
  if (frame.size() >= chunk.size() || chunk.size() > max_chunk_bytes) return false;
  Reader body(frame);
  const VectorEnvironment environment;
  switch (body.get<Format>()) {
    case Format::constant:
      return decode_constant(body, chunk);
    case Format::packed:
      return decode_packed(body, chunk, workspace.memory());
    case Format::lz4:
      return decode_lz4(body, chunk, workspace.memory());
    case Format::zfp:
      return decode_zfp(body, chunk, workspace.memory());
  }
  return false;
}

void snap(Element element, Bound bound, ConstBytes values, Bytes snapped) {
  const VectorEnvironment environment;
  if (const auto packing = bounded_packing(element, bound)) {
    snap_to_grid(*packing, values, snapped);
  } else if (values.data() != snapped.data()) {
    Writer(snapped.data()).append(values);
  }
}

bool looks_compressible(Element element, ConstBytes data, Workspace& workspace) {
  const VectorEnvironment environment;
  return samples_shrink(element, data, workspace.memory());
}

}  // namespace venturi
