// One of the user's buffers as a stream of packed bytes.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/engine/transport.h"
#include "shim/data/datatype.h"
#include "shim/link/mpi_transport.h"

namespace venturi {

class UserBuffer final : public Stream {
 public:
  /// `count` elements that start `first` extents into the buffer.
  struct Block {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };

  UserBuffer() = default;

  /// The blocks in the order given. Device memory is moved only by MPI, through `transport`.
  UserBuffer(const void* base, MPI_Datatype type, std::span<const Block> blocks,
             const MpiTransport* transport);

  [[nodiscard]] std::uint64_t size() const { return map_.size(); }
  [[nodiscard]] Element element() const { return element_; }
  [[nodiscard]] bool on_device() const { return on_device_; }
  /// The standard forbids that in a receive buffer, but native MPI does not mind.
  [[nodiscard]] bool overlaps_itself() const { return overlaps_itself_; }

  /// All of it if host code can read it where it is, else a part from its middle, copied to `room`.
  [[nodiscard]] ConstBytes sample(std::vector<std::byte>& room) const;

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t bytes) const override;
  void read(std::uint64_t offset, Bytes into) const override;
  void write(std::uint64_t offset, ConstBytes from) const override;

 private:
  [[nodiscard]] std::byte* address(std::int64_t offset) const;
  void copy(const std::byte* from, std::byte* to, std::size_t bytes) const;

  /// A number, because MPI_BOTTOM is null.
  std::uintptr_t base_ = 0;
  TypeMap map_;
  Element element_ = Element::bytes;
  bool on_device_ = false;
  bool overlaps_itself_ = false;
  const MpiTransport* transport_ = nullptr;
};

}  // namespace venturi
