// Chooses the frame for a chunk.
#include "compress/codec.h"

#include <algorithm>
#include <cmath>

#include "compress/columns.h"
#include "compress/constant.h"
#include "compress/element.h"
#include "compress/float_environment.h"
#include "compress/grid.h"
#include "compress/lossless.h"
#include "compress/patches.h"
#include "compress/workspace.h"
#include "compress/zfp_frame.h"

namespace venturi {
namespace {

// A bounded frame below this share of its chunk plainly wins, and above the next the bound may be
// too fine to be of use. In between, the data's traits tell whether to try lossless encoding.
constexpr double plainly_winning_share = 1.0 / 3;
constexpr double doubtful_share = 0.75;
// A lossless frame must promise to be this much smaller to be worth encoding the chunk again.
constexpr double replacing_share = 0.9;

constexpr std::size_t partial_header_bytes =
    sizeof(Format) + sizeof(double) + sizeof(std::uint32_t);

bool uses_bound(const Encoding& encoding) {
  // Exact values under a range bound lie on the grids of other chunks, which lossless encoding
  // finds by itself.
  return encoding.bound.allows_loss() && encoding.codec != Codec::lz4 &&
         !(encoding.exact && encoding.bound.range > 0);
}

/// Whether the data has few digits, so that the grid may be finer than it.
bool seems_coarse(const Packing& grid, ConstBytes chunk, Workspace::Memory& memory) {
  const Traits traits = traits_of(take_sample(chunk, memory.sample), grid.word_bytes);
  return traits.step || traits.unused_bits >= 8;
}

/// A lossy frame with its patches. Without a `survey` the packing finds the extremes on its way,
/// which saves a pass over the chunk unless one of them is common.
std::size_t encode_rounded(Element element, Packing grid, std::optional<Survey> survey,
                           ConstBytes chunk, Bytes frame, Workspace::Memory& memory) {
  const Bytes lossy = frame.subspan(patched_header_bytes);
  if (survey) grid.tolerance.keep_common_extremes(*survey);
  grid.notes_intervals = !survey;
  grid.cached_bytes = survey ? chunk.size() : 0;
  const std::size_t bytes = encode_packed(grid, chunk, lossy, memory);
  if (bytes == 0) return 0;
  if (!survey) {
    survey = survey_from_tiles(element, chunk, memory.intervals);
    if (survey->lowest.is_common() || survey->highest.is_common()) {
      return encode_rounded(element, grid, survey, chunk, frame, memory);
    }
  }
  return add_patches(*survey, grid.word_bytes, bytes, frame);
}

/// A frame of columns under the bound, or zero unless the chunk has records for which that pays.
std::size_t encode_columns_on_grid(const Encoding& encoding, const Packing& grid,
                                   std::optional<Survey>& survey, ConstBytes chunk, Bytes frame,
                                   Workspace::Memory& memory) {
  const auto plan = plan_columns(grid, chunk, memory);
  if (!plan) return 0;
  if (encoding.exact) {
    return encode_columns(encoding, tolerance_of(encoding, {}), *plan, chunk, frame, memory);
  }
  // The scale and the fill values are those of the chunk, and not of a column.
  if (!survey) survey = survey_for(encoding, chunk);
  const std::size_t bytes = encode_columns(encoding, tolerance_of(encoding, *survey), *plan, chunk,
                                           frame.subspan(patched_header_bytes), memory);
  return add_patches(*survey, grid.word_bytes, bytes, frame);
}

/// The frame's size, or zero. Nothing, with `frame` untouched, unless a sample promises less than
/// `share_to_beat`.
std::optional<std::size_t> encode_without_loss(const Encoding& encoding, double share_to_beat,
                                               ConstBytes chunk, Bytes frame,
                                               Workspace::Memory& memory) {
  const LosslessPlan plan = plan_lossless(encoding.codec, encoding.element, chunk, memory);
  std::optional<std::size_t> bytes;
  if (const auto columns = plan_columns(encoding.codec, encoding.element, plan, chunk, memory);
      columns && columns->records.share <= share_to_beat) {
    bytes = encode_columns(encoding, {}, *columns, chunk, frame, memory);
    if (*bytes > 0) return bytes;
  }
  return plan.share > share_to_beat ? bytes : encode_lossless(plan.method, chunk, frame, memory);
}

// Not inlined, here and below, lest arithmetic move out of the caller's VectorEnvironment.
[[gnu::noinline]] Encoded encode_varied(const Encoding& encoding, ConstBytes chunk, Bytes frame,
                                        Workspace::Memory& memory) {
  if (frame_limit(frame) < patched_header_bytes) return {};
  const Element element = encoding.element;
  const bool bound_applies = uses_bound(encoding);
  const bool wants_zfp = encoding.codec == Codec::zfp && is_floating(element);
  std::optional<Survey> survey;
  if (bound_applies && !encoding.exact && (wants_zfp || encoding.bound.range > 0)) {
    survey = survey_for(encoding, chunk);
  }
  const Tolerance tolerance =
      bound_applies ? tolerance_of(encoding, survey.value_or(Survey{})) : Tolerance{};
  if (wants_zfp && !encoding.exact) {
    const Bytes room = frame.subspan(survey ? patched_header_bytes : 0);
    std::size_t bytes = encode_zfp(element, tolerance, chunk, room, memory);
    if (survey) bytes = add_patches(*survey, word_bytes_of(element), bytes, frame);
    if (bytes > 0) return {bytes, tolerance.allows_loss()};
  }

  const auto grid =
      wants_zfp && encoding.exact ? std::nullopt : grid_for(encoding, tolerance, chunk, memory);
  if (grid && !survey && !encoding.exact && seems_to_round_common_extreme(*grid, chunk)) {
    survey = survey_for(encoding, chunk);
  }
  const auto encode_on_grid = [&]() -> std::size_t {
    if (!grid) return 0;
    if (const auto bytes = encode_columns_on_grid(encoding, *grid, survey, chunk, frame, memory))
      return bytes;
    return encoding.exact ? encode_packed(*grid, chunk, frame, memory)
                          : encode_rounded(element, *grid, survey, chunk, frame, memory);
  };
  const std::size_t bytes = encode_on_grid();
  const Encoded bounded{bytes, bytes > 0 && !encoding.exact};
  const double share = static_cast<double>(bytes) / static_cast<double>(chunk.size());
  if (bytes > 0 && (share < plainly_winning_share ||
                    (share < doubtful_share && !seems_coarse(*grid, chunk, memory)))) {
    return bounded;
  }

  const auto lossless = encode_without_loss(
      encoding, bytes > 0 ? share * replacing_share : largest_useful_share, chunk, frame, memory);
  if (!lossless) return bounded;
  if (bytes == 0 || (*lossless > 0 && *lossless <= bytes)) return {*lossless, false};
  // The sample misled, and the better frame has been overwritten.
  return {encode_on_grid(), bounded.lossy};
}

[[gnu::noinline]] void snap_values(Element element, Bound bound, ConstBytes values, Bytes snapped) {
  const Encoding encoding{.element = element, .bound = bound};
  const Survey survey = survey_for(encoding, values);
  Tolerance tolerance = tolerance_of(encoding, survey);
  if (survey.lowest.is_rare()) tolerance.floor = survey.lowest.value;
  if (survey.highest.is_rare()) tolerance.ceiling = survey.highest.value;
  if (const auto packing = bounded_packing(element, tolerance)) {
    snap_to_grid(*packing, values, snapped);
  } else if (values.data() != snapped.data()) {
    Writer(snapped.data()).append(values);
  }
}

bool decode_values(Reader body, Bytes chunk, Workspace::Memory& memory) {
  switch (body.get<Format>()) {
    case Format::constant:
      return decode_constant(body, chunk);
    case Format::packed:
      return decode_packed(body, chunk, memory);
    case Format::lz4:
      return decode_lz4(body, chunk, memory);
    case Format::zfp:
      return decode_zfp(body, chunk, memory);
    case Format::columns:
      return decode_columns(body, chunk, memory);
    case Format::partial:
    case Format::patched:
      break;
  }
  return false;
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
    const LosslessPlan plan = plan_lossless(Codec::automatic, element, piece, memory);
    const auto columns = plan_columns(Codec::automatic, element, plan, piece, memory);
    shares += columns ? columns->records.share : plan.share;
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
  const bool is_partial = encoding.scale || encoding.roundings;
  const std::size_t header_bytes = is_partial ? partial_header_bytes : 0;
  if (frame_limit(frame) < header_bytes) return {};
  const Bytes body = frame.subspan(header_bytes);
  Encoded encoded{encode_constant(chunk, body)};
  if (encoded.frame_bytes == 0) {
    const VectorEnvironment environment;
    encoded = encode_varied(encoding, chunk, body, workspace.memory());
  }
  if (encoded.frame_bytes > 0 && is_partial) {
    Writer out(frame.data());
    out.put(Format::partial);
    out.put(encoding.scale.value_or(0));
    out.put<std::uint32_t>(encoding.roundings.value_or(0) + (encoded.lossy ? 1 : 0));
    encoded.frame_bytes += header_bytes;
  }
  return encoded;
}

double scale_of(ConstBytes frame) {
  Reader body(frame);
  return body.get<Format>() == Format::partial ? body.get<double>() : 0;
}

std::uint32_t roundings_of(ConstBytes frame) {
  Reader body(frame);
  if (body.get<Format>() != Format::partial) return 0;
  body.take(sizeof(double));
  return body.get<std::uint32_t>();
}

bool decode(ConstBytes frame, Bytes chunk, Workspace& workspace) {
  if (frame.size() >= chunk.size() || chunk.size() > max_chunk_bytes) return false;
  Reader body(frame);
  if (Reader(frame).get<Format>() == Format::partial) body.take(partial_header_bytes);
  const VectorEnvironment environment;
  if (Reader(body).get<Format>() != Format::patched) {
    return decode_values(body, chunk, workspace.memory());
  }
  body.take(sizeof(Format));
  const ConstBytes patches = take_patches(body);
  return decode_values(body, chunk, workspace.memory()) && apply_patches(patches, chunk);
}

double range_scale(Element element, ConstBytes values) {
  const VectorEnvironment environment;
  return survey_of(element, values, smallest_fill_value, true).scale;
}

void snap(Element element, Bound bound, ConstBytes values, Bytes snapped) {
  const VectorEnvironment environment;
  snap_values(element, bound, values, snapped);
}

bool looks_compressible(Element element, ConstBytes data, Workspace& workspace) {
  const VectorEnvironment environment;
  return samples_shrink(element, data, workspace.memory());
}

}  // namespace venturi
