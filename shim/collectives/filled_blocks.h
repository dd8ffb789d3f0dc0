// A receive buffer whose blocks are longer than their messages, seen as the messages alone.
#pragma once

#include <algorithm>
#include <utility>

#include "algorithms/blocks.h"
#include "algorithms/engine/transport.h"

namespace venturi {

class FilledBlocks final : public Stream {
 public:
  /// Each of the `filled` blocks lies at the start of its room.
  FilledBlocks(const Stream& buffer, Blocks rooms, Blocks filled)
      : buffer_(buffer), rooms_(std::move(rooms)), filled_(std::move(filled)) {}

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t bytes) const override {
    const ByteRange run = run_at(offset, bytes);
    return run.bytes == bytes ? buffer_.direct(run.offset, bytes) : nullptr;
  }

  void read(std::uint64_t offset, Bytes into) const override {
    for_each_run(offset, into, [this](std::uint64_t at, Bytes run) { buffer_.read(at, run); });
  }

  void write(std::uint64_t offset, ConstBytes from) const override {
    for_each_run(offset, from,
                 [this](std::uint64_t at, ConstBytes run) { buffer_.write(at, run); });
  }

 private:
  /// Where in the buffer these bytes are, as far as they belong to one block.
  [[nodiscard]] ByteRange run_at(std::uint64_t offset, std::uint64_t bytes) const {
    const int block = filled_.containing(offset);
    return {rooms_.start(block) + offset - filled_.start(block),
            std::min(bytes, filled_[block].end() - offset)};
  }

  void for_each_run(std::uint64_t offset, auto data, auto visit) const {
    while (!data.empty()) {
      const ByteRange run = run_at(offset, data.size());
      visit(run.offset, data.first(run.bytes));
      data = data.subspan(run.bytes);
      offset += run.bytes;
    }
  }

  const Stream& buffer_;
  Blocks rooms_;
  Blocks filled_;
};

}  // namespace venturi
