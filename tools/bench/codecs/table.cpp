#include "tools/bench/codecs/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "algorithms/names.h"
#include "compress/accuracy.h"
#include "compress/element.h"
#include "tools/bench/codecs/measure.h"

namespace venturi {
namespace {

constexpr double default_share_of_range = 1e-4;
constexpr std::size_t largest_element_bytes = 16;
constexpr std::size_t min_chunk_bytes = 1024;

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

void check_numbers(const CodecBenchOptions& options) {
  for (const auto& [flag, bound] :
       {std::pair{"--abs-error", options.absolute}, std::pair{"--rel-error", options.relative},
        std::pair{"--range-error", options.range}}) {
    if (bound && !(std::isfinite(*bound) && *bound > 0)) {
      fail("{} must be a positive number, not {}", flag, *bound);
    }
  }
  if (options.chunk_bytes < min_chunk_bytes || options.chunk_bytes > max_chunk_bytes) {
    fail("--chunk-bytes must be from 1KiB to 1MiB, not {}", options.chunk_bytes);
  }
  if (options.max_bytes < largest_element_bytes) {
    fail("--max-bytes must be at least {}", largest_element_bytes);
  }
}

Element element_of(const CodecBenchOptions& options) {
  std::string type = options.type.empty() ? std::filesystem::path(options.file).extension().string()
                                          : "." + options.type;
  std::transform(type.begin(), type.end(), type.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (type == ".f32") return options.complex ? Element::c32 : Element::f32;
  if (type == ".f64") return options.complex ? Element::c64 : Element::f64;
  fail("{}: the name ends in neither .f32 nor .f64; give --type f32 or --type f64", options.file);
}

std::vector<std::byte> read_numbers(const CodecBenchOptions& options, std::size_t file_bytes,
                                    std::size_t element_bytes) {
  if (file_bytes == 0) fail("{}: the file is empty", options.file);
  if (file_bytes % element_bytes != 0) {
    fail("{}: {} bytes are no whole number of {}-byte values", options.file, file_bytes,
         element_bytes);
  }
  std::vector<std::byte> data(std::min(file_bytes, options.max_bytes) / element_bytes *
                              element_bytes);
  std::ifstream file(options.file, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(data.data()), static_cast<std::streamsize>(data.size()))) {
    fail("{}: {}", options.file, std::generic_category().message(errno));
  }
  return data;
}

Bound choose_bound(const CodecBenchOptions& options, Element element, ConstBytes data,
                   std::FILE* out) {
  if (options.absolute || options.relative || options.range) {
    if (options.absolute) fmt::print(out, "Absolute bound: {:g}\n", *options.absolute);
    if (options.relative) fmt::print(out, "Relative bound: {:g}\n", *options.relative);
    if (options.range) {
      fmt::print(out, "Range bound: {:g} of the largest magnitude, {:g}\n", *options.range,
                 Marks(element, {.range = *options.range}, data).scale());
    }
    return {options.absolute.value_or(0), options.relative.value_or(0), options.range.value_or(0)};
  }
  const double range = valid_range(element, data);
  if (range == 0) {
    fmt::print(out, "No bound was given and the values have no range: lossless codecs only\n");
    return {};
  }
  fmt::print(out, "No bound was given, so the absolute bound is 1e-4 of the valid range: {:g}\n",
             default_share_of_range * range);
  return {.absolute = default_share_of_range * range};
}

std::vector<Encoding> contenders(Element element, Bound bound) {
  std::vector<Encoding> encodings{
      {Codec::raw, element}, {Codec::automatic, element}, {Codec::lz4, element}};
  if (zfp_available()) encodings.push_back({Codec::zfp, element});
  if (bound.allows_loss()) {
    encodings.push_back({Codec::quant, element, bound});
    if (zfp_available()) encodings.push_back({Codec::zfp, element, bound});
  }
  return encodings;
}

}  // namespace

void print_codec_table(const CodecBenchOptions& options, std::FILE* out) {
  check_numbers(options);
  std::error_code error;
  const std::size_t file_bytes = std::filesystem::file_size(options.file, error);
  if (error) fail("{}: {}", options.file, error.message());
  const Element element = element_of(options);
  const std::size_t element_bytes =
      std::size_t{word_bytes_of(element)} * words_per_element(element);
  const std::vector<std::byte> data = read_numbers(options, file_bytes, element_bytes);
  const std::size_t chunk_bytes = options.chunk_bytes / element_bytes * element_bytes;

  fmt::print(out, "{}: {} of {} bytes, {}{}, in chunks of {} bytes, on one core with {}\n",
             options.file, data.size(), file_bytes, options.complex ? "complex " : "",
             is_single(element) ? "float" : "double", chunk_bytes, instruction_set());
  if (!zfp_available()) fmt::print(out, "The zfp library could not be loaded\n");
  const Bound bound = choose_bound(options, element, data, out);

  fmt::print(out, "\n{:<7} {:<9} {:>8} {:>12} {:>12} {:>14} {:>13}\n", "codec", "mode", "ratio",
             "encode GB/s", "decode GB/s", "largest error", "out of bound");
  std::size_t violations = 0;
  std::vector<std::byte> decoded(data.size());
  for (const Encoding& encoding : contenders(element, bound)) {
    const Measurement result = measure(encoding, data, chunk_bytes, decoded);
    const Accuracy accuracy = compare(element, encoding.bound, data, decoded);
    violations += accuracy.violations;
    fmt::print(out, "{:<7} {:<9} {:>8.2f} {:>12.2f} {:>12.2f} {:>14.4g} {:>13}\n",
               encoding.codec == Codec::raw ? "memcpy" : name(encoding.codec),
               encoding.bound.allows_loss() ? "bounded" : "lossless", result.ratio,
               result.encode_bytes_per_second / 1e9, result.decode_bytes_per_second / 1e9,
               accuracy.largest_error, accuracy.violations);
    std::fflush(out);
  }
  fmt::print(out, "\nA chunk that does not shrink is copied.\n");
  if (violations > 0) fail("{} values came back out of bound", violations);
}

}  // namespace venturi
