// `venturi bench codecs`: each codec's ratio, speed and error on a file of raw numbers.
#pragma once

namespace CLI {
class App;
}

/// Adds the subcommand. It throws std::runtime_error when it fails.
void add_codecs_bench(CLI::App& bench);
