// Chunk-sized slots in memory that a node's ranks share. A rank writes a chunk once and tells its
// readers the slot's number. Nobody ever waits for a slot: without one, the chunk goes by message.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "compress/codec.h"

namespace venturi {

class SharedSlots {
 public:
  using Slot = std::uint32_t;

  static constexpr std::size_t slot_bytes = 128 << 10;

  static constexpr std::size_t memory_for(std::size_t slots) { return slots * stride; }
  /// A smaller chunk is cheaper to send than to announce.
  static constexpr bool suits(std::size_t bytes) { return bytes >= 4096 && bytes <= slot_bytes; }

  SharedSlots() = default;

  /// Over memory that starts as zeros. Ranks that start looking at different slots seldom collide.
  SharedSlots(Bytes memory, Slot first)
      : memory_(memory), count_(static_cast<Slot>(memory.size() / stride)), first_(first) {}

  /// A slot that is free again when `readers` have released it.
  std::optional<Slot> claim(std::size_t bytes, std::size_t readers) {
    if (!suits(bytes)) return std::nullopt;
    for (Slot i = 0; i < count_; ++i) {
      const Slot slot = (first_ + i) % count_;
      std::uint32_t free = 0;
      if (readers_of(slot).load(std::memory_order_relaxed) == 0 &&
          readers_of(slot).compare_exchange_strong(free, static_cast<std::uint32_t>(readers))) {
        return slot;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has(Slot slot) const { return slot < count_; }
  [[nodiscard]] Bytes contents(Slot slot, std::size_t bytes) const {
    return memory_.subspan(slot * stride + header_bytes, bytes);
  }

  /// The writer calls it before announcing a slot and each reader after hearing of it, since a
  /// message need not order memory that MPI does not know of.
  void synchronise(Slot slot) const { readers_of(slot).fetch_add(0); }

  void release(Slot slot) const { readers_of(slot).fetch_sub(1); }

 private:
  static constexpr std::size_t header_bytes = 128;
  static constexpr std::size_t stride = header_bytes + slot_bytes;

  [[nodiscard]] std::atomic_ref<std::uint32_t> readers_of(Slot slot) const {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(&memory_[slot * stride]));
  }

  Bytes memory_;
  Slot count_ = 0;
  Slot first_ = 0;
};

}  // namespace venturi
