#include "tools/bench/codecs/codecs.h"

#include <CLI/CLI.hpp>

#include "tools/bench/codecs/table.h"

void add_codecs_bench(CLI::App& bench) {
  const auto options = std::make_shared<venturi::CodecBenchOptions>();
  const auto size = CLI::AsSizeValue(true).description("");
  CLI::App* command = bench.add_subcommand(
      "codecs", "Measure each codec on a file of raw numbers, on one core and without MPI");
  command->footer("Example:\n  venturi bench codecs ocean.f32 --abs-error 0.004");
  command->add_option("file", options->file, "Raw little-endian numbers, named *.f32 or *.f64")
      ->required();
  command->add_option("--type", options->type, "The numbers' type, where the name does not tell")
      ->transform(CLI::IsMember({"f32", "f64"}, CLI::ignore_case));
  command->add_flag("--complex", options->complex, "The numbers are real and imaginary in turn");
  command->add_option("--abs-error", options->absolute,
                      "Absolute bound; with no bound given, 1e-4 of the valid range");
  command->add_option("--rel-error", options->relative, "Pointwise relative bound");
  command->add_option("--chunk-bytes", options->chunk_bytes, "Encode this much at a time (128KiB)")
      ->transform(size);
  command->add_option("--max-bytes", options->max_bytes, "Read no more of the file (64MiB)")
      ->transform(size);
  command->callback([options] { venturi::print_codec_table(*options, stdout); });
}
