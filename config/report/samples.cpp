#include "config/report/samples.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "compress/float_environment.h"
#include "compress/records.h"

namespace venturi {
namespace {

constexpr std::size_t sample_bytes = std::size_t{16} << 10;
constexpr std::size_t widest_element_bytes = 16;

/// One piece from each of equal stretches of the data. Its place in the stretch varies, since
/// equal steps could all land on one column of a grid.
ConstBytes join_pieces(ConstBytes data, std::size_t pieces, std::uint64_t round, Bytes sample) {
  const std::size_t piece_bytes = sample.size() / pieces;
  const std::size_t stretch = data.size() / pieces / widest_element_bytes;
  const std::size_t places = stretch - piece_bytes / widest_element_bytes + 1;
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::uint64_t scrambled = (round * pieces + piece + 1) * 0x9e3779b97f4a7c15U >> 24;
    const std::size_t start = (piece * stretch + scrambled % places) * widest_element_bytes;
    std::memcpy(&sample[piece * piece_bytes], &data[start], piece_bytes);
  }
  return sample;
}

ConstBytes sample_of(Element element, ConstBytes data, std::uint64_t round, Bytes room) {
  constexpr std::size_t usual_pieces = 16;
  if (data.size() <= room.size()) return data;
  // Records stay in one piece, since every seam would shift their columns.
  return join_pieces(data, find_records(element, data) ? 1 : usual_pieces, round, room);
}

/// Widens the range of `samples` by the ordinary values, and returns their largest magnitude.
template <class Real>
double scan_values(ConstBytes sample, Samples& samples) {
  double magnitude = 0;
  for (std::size_t at = 0; at + sizeof(Real) <= sample.size(); at += sizeof(Real)) {
    Real real = 0;
    std::memcpy(&real, &sample[at], sizeof real);
    const double value = real;
    if (!(std::abs(value) < smallest_fill_value)) continue;
    samples.lowest = std::min(samples.lowest, value);
    samples.highest = std::max(samples.highest, value);
    magnitude = std::max(magnitude, std::abs(value));
  }
  return magnitude;
}

/// Adds each rung's size. Only rungs from `loosest` down are encoded, and only while the bound
/// still beats lossless coding.
template <class Rungs, class Size>
void climb_down(Rungs& ladder, int loosest, double lossless, Size size_at) {
  loosest = std::clamp(loosest, Rungs::lowest, Rungs::highest);
  double size = std::min(lossless, size_at(loosest));
  for (int power = Rungs::highest; power >= Rungs::lowest; --power) {
    if (power < loosest && size < lossless) size = std::min(lossless, size_at(power));
    ladder.at(power) += size;
  }
}

template <class Rungs>
void add(Rungs& ladder, const Rungs& other) {
  for (int power = Rungs::lowest; power <= Rungs::highest; ++power) {
    ladder.at(power) += other.at(power);
  }
}

}  // namespace

double power_of_ten(int power) {
  const std::string text = "1e" + std::to_string(power);
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

void Samples::offer(const Call& call, Element element, ConstBytes data, Workspace& workspace,
                    bool untyped) {
  unsampled_bytes += data.size();
  if (calls_to_skip > 0) {
    --calls_to_skip;
    return;
  }
  const FloatEnvironment standard_rounding;
  std::vector<std::byte> sample_room(sample_bytes);
  std::vector<std::byte> frame(sample_bytes + frame_slack_bytes);
  const ConstBytes sample = sample_of(element, data, taken, sample_room);
  const auto weight = static_cast<double>(unsampled_bytes);
  const auto encoded = [&](Bound bound) {
    const std::size_t bytes =
        encode({.element = element, .bound = bound}, sample, frame, workspace).frame_bytes;
    return bytes == 0 ? weight : weight * double(bytes) / double(sample.size());
  };

  const double lossless = encoded({});
  const bool bounded = is_floating(element) &&
                       (!is_reduction(call.collective) || (call.op && may_be_lossy(*call.op)));
  double magnitude = 0;
  if (bounded) {
    magnitude =
        is_single(element) ? scan_values<float>(sample, *this) : scan_values<double>(sample, *this);
    floating_bytes += weight;
  }
  // The ranks of a sum share its abs_error and its range_error.
  const double shares = call.op == Op::sum ? call.ranks : 1;
  const int loosest = magnitude > 0 ? int(std::ceil(std::log10(magnitude * shares))) : 0;
  climb_down(absolute, loosest, lossless, [&](int power) {
    return bounded ? encoded({.absolute = power_of_ten(power) / shares}) : lossless;
  });
  climb_down(relative, 0, lossless, [&](int power) {
    return bounded ? encoded({.relative = power_of_ten(power)}) : lossless;
  });
  climb_down(range, 0, lossless, [&](int power) {
    return bounded ? encoded({.range = power_of_ten(power) / shares}) : lossless;
  });
  raw_bytes += weight;
  if (untyped) untyped_bytes += weight;
  lossless_bytes += lossless;

  // Gaps that grow keep the cost down and cannot fall in step with a program's loop.
  ++taken;
  calls_to_skip = taken * taken + taken / 2;
  unsampled_bytes = 0;
}

void Samples::merge(const Samples& other) {
  const FloatEnvironment standard_rounding;
  taken += other.taken;
  raw_bytes += other.raw_bytes;
  floating_bytes += other.floating_bytes;
  untyped_bytes += other.untyped_bytes;
  lossless_bytes += other.lossless_bytes;
  add(absolute, other.absolute);
  add(relative, other.relative);
  add(range, other.range);
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
}

}  // namespace venturi
