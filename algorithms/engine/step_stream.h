// The bytes that one step reads or writes, wherever they lie in a larger stream.
#pragma once

#include <algorithm>

#include "algorithms/engine/transport.h"
#include "algorithms/step.h"

namespace venturi {

class StepStream final : public Stream {
 public:
  /// Without `pieces` the bytes follow each other from `start` on.
  StepStream(const Stream& whole, std::uint64_t start, std::span<const ByteRange> pieces)
      : whole_(whole), start_(start), pieces_(pieces) {}

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t bytes) const override {
    std::byte* found = nullptr;
    for_each_run(offset, bytes, [&](ByteRange run, std::size_t) {
      if (run.bytes == bytes) found = whole_.direct(run.offset, bytes);
    });
    return found;
  }

  void read(std::uint64_t offset, Bytes into) const override {
    for_each_run(offset, into.size(), [&](ByteRange run, std::size_t done) {
      whole_.read(run.offset, into.subspan(done, run.bytes));
    });
  }

  void write(std::uint64_t offset, ConstBytes from) const override {
    for_each_run(offset, from.size(), [&](ByteRange run, std::size_t done) {
      whole_.write(run.offset, from.subspan(done, run.bytes));
    });
  }

 private:
  /// Calls `visit(run, bytes before it)` for each run in the whole stream.
  void for_each_run(std::uint64_t offset, std::size_t bytes, auto visit) const {
    offset += start_;
    if (pieces_.empty()) visit(ByteRange{offset, bytes}, 0);
    std::size_t done = 0;
    for (const ByteRange piece : pieces_) {
      const std::uint64_t skipped = std::min(offset, piece.bytes);
      offset -= skipped;
      const std::uint64_t length = std::min<std::uint64_t>(piece.bytes - skipped, bytes - done);
      if (length > 0) visit(ByteRange{piece.offset + skipped, length}, done);
      done += length;
      if (done == bytes) return;
    }
  }

  const Stream& whole_;
  std::uint64_t start_;
  std::span<const ByteRange> pieces_;
};

}  // namespace venturi
