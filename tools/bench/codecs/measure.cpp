#include "tools/bench/codecs/measure.h"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <limits>
#include <stdexcept>
#include <vector>

namespace venturi {
namespace {

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

template <class Pass>
double best_seconds(Pass pass) {
  constexpr int max_passes = 50;
  constexpr double budget_seconds = 0.15;
  constexpr double clock_resolution = 1e-9;
  double best = std::numeric_limits<double>::infinity();
  double spent = 0;
  for (int passes = 0; passes < max_passes && spent < budget_seconds; ++passes) {
    const double start = thread_seconds();
    pass();
    const double seconds = thread_seconds() - start;
    best = std::min(best, seconds);
    spent += seconds;
  }
  return std::max(best, clock_resolution);
}

}  // namespace

Measurement measure(const Encoding& encoding, ConstBytes data, std::size_t chunk_bytes,
                    Bytes decoded) {
  Workspace workspace;
  std::vector<std::byte> wire(data.size() + frame_slack_bytes);
  std::vector<ConstBytes> frames((data.size() + chunk_bytes - 1) / chunk_bytes);
  const auto chunk_of = [chunk_bytes](auto whole, std::size_t index) {
    const auto rest = whole.subspan(index * chunk_bytes);
    return rest.first(std::min(chunk_bytes, rest.size()));
  };

  std::size_t wire_bytes = 0;
  const double encode_seconds = best_seconds([&] {
    wire_bytes = 0;
    for (std::size_t index = 0; index < frames.size(); ++index) {
      const ConstBytes chunk = chunk_of(data, index);
      const Bytes room = Bytes(wire).subspan(wire_bytes);
      const std::size_t frame_bytes = encode(encoding, chunk, room, workspace).frame_bytes;
      if (frame_bytes == 0) std::memcpy(room.data(), chunk.data(), chunk.size());
      frames[index] = room.first(frame_bytes == 0 ? chunk.size() : frame_bytes);
      wire_bytes += frames[index].size();
    }
  });

  // What an earlier codec left there must not pass for this one's result.
  std::fill(decoded.begin(), decoded.end(), std::byte{0xFF});
  const double decode_seconds = best_seconds([&] {
    for (std::size_t index = 0; index < frames.size(); ++index) {
      const Bytes chunk = chunk_of(decoded, index);
      if (frames[index].size() == chunk.size()) {
        std::memcpy(chunk.data(), frames[index].data(), chunk.size());
      } else if (!decode(frames[index], chunk, workspace)) {
        throw std::runtime_error("a frame did not decode");
      }
    }
  });

  const auto bytes = static_cast<double>(data.size());
  return {bytes / static_cast<double>(wire_bytes), bytes / encode_seconds, bytes / decode_seconds};
}

}  // namespace venturi
