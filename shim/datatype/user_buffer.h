// One of the user's buffers as a stream of packed bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "algorithms/engine/transport.h"
#include "shim/datatype/datatype.h"

namespace venturi {

class UserBuffer final : public Stream {
 public:
  /// `count` elements that start `offset` bytes into the buffer. If there are none, `type` may be
  /// anything.
  struct Block {
    std::int64_t offset = 0;
    std::int64_t count = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
  };

  /// Copies where either side may be device memory.
  using DeviceCopy = std::function<void(ConstBytes from, Bytes to)>;

  UserBuffer() = default;

  /// The blocks in the order given. Without `device_copy`, one on a device cannot be read or
  /// written.
  UserBuffer(const void* base, std::span<const Block> blocks, DeviceCopy device_copy = {});

  [[nodiscard]] std::uint64_t size() const { return map_.size(); }
  /// The address from which the offsets of `map` count.
  [[nodiscard]] std::uintptr_t base() const { return base_; }
  [[nodiscard]] const TypeMap& map() const { return map_; }
  /// What all its values are, or else `bytes`.
  [[nodiscard]] Element element() const { return element_; }
  /// As `Datatype::untyped`.
  [[nodiscard]] bool is_untyped() const { return untyped_; }
  [[nodiscard]] bool on_device() const { return on_device_; }
  /// If so, `read` and `write` are only for the thread that made the call.
  [[nodiscard]] bool calls_mpi() const { return on_device_; }
  /// The standard forbids that in a receive buffer, but native MPI does not mind. Blocks with
  /// gaps are compared only with those of the same type.
  [[nodiscard]] bool overlaps_itself() const { return overlaps_itself_; }

  /// Whether all that lies from its lowest byte to its highest `is_private_memory`.
  [[nodiscard]] bool is_private() const;

  /// All of it if host code can read it where it is, else a part from its middle, copied to `room`.
  [[nodiscard]] ConstBytes sample(std::vector<std::byte>& room) const;

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t bytes) const override;
  void read(std::uint64_t offset, Bytes into) const override;
  void write(std::uint64_t offset, ConstBytes from) const override;

 private:
  [[nodiscard]] std::byte* address(std::int64_t offset) const;

  /// A number, because MPI_BOTTOM is null.
  std::uintptr_t base_ = 0;
  TypeMap map_;
  Element element_ = Element::bytes;
  bool untyped_ = false;
  bool on_device_ = false;
  bool overlaps_itself_ = false;
  DeviceCopy device_copy_;
};

}  // namespace venturi
