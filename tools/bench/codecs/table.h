// Reads the user's file, measures every codec on it and prints the table.
#pragma once

#include <cstdio>
#include <optional>
#include <string>

namespace venturi {

struct CodecBenchOptions {
  std::string file;
  /// "f32", "f64", or empty to go by the file's name.
  std::string type;
  bool complex = false;
  std::optional<double> absolute;
  std::optional<double> relative;
  std::optional<double> range;
  std::size_t chunk_bytes = std::size_t{128} << 10;
  std::size_t max_bytes = std::size_t{64} << 20;
};

/// Throws std::runtime_error for bad input, and for a codec that breaks its promise.
void print_codec_table(const CodecBenchOptions& options, std::FILE* out);

}  // namespace venturi
