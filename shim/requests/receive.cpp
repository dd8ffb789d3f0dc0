#include "shim/requests/receive.h"

#include <new>

#include "shim/errors.h"

namespace venturi::p2p {

// MPICH refuses a message that ends within one of the type's values, and may copy a long double or
// a bool as a number. So MPI sees the user's type only if it has plain numbers of one size.
Message Receive::to_post(const Message& message) {
  if (destination_.size() < shortest_frame) return message;
  const Datatype type = decode_datatype(message.type);
  if (type.element != Element::bytes && !type.mixed) return message;
  if (type.layout.dense(type.extent)) {
    // As a number, because MPI_BOTTOM is null.
    const auto start = reinterpret_cast<std::uintptr_t>(message.buffer) + type.layout.offset;
    return message.with_bytes({reinterpret_cast<std::byte*>(start), destination_.size()});
  }
  staging_ = PooledBuffer(destination_.size());
  return message.with_bytes(staging_.bytes());
}

void Receive::expect(PooledBuffer held) {
  const std::lock_guard lock(mutex_);
  held_ = std::move(held);
  delivered_ = false;
  true_size_.reset();
  error_ = MPI_SUCCESS;
}

int Receive::finish(MPI_Status& status, bool failed) {
  const std::lock_guard lock(mutex_);
  try {
    if (!std::exchange(delivered_, true)) true_size_ = deliver(status, failed);
    if (true_size_) set_bytes_in(status, std::min(*true_size_, destination_.size()));
    if (true_size_ > destination_.size()) error_ = MPI_ERR_TRUNCATE;
  } catch (const MpiError& failure) {
    error_ = failure.code;
  } catch (const std::bad_alloc&) {
    error_ = MPI_ERR_NO_MEM;
  }
  return failed ? MPI_SUCCESS : error_;
}

std::optional<std::uint64_t> Receive::deliver(const MPI_Status& status, bool failed) {
  const FrameIdentity identity = identity_of(status);
  const std::uint64_t arrived = identity.frame_bytes;
  const PooledBuffer& aside = held_ ? held_ : staging_;
  if (!aside && (failed || !is_frame_length(arrived))) return std::nullopt;
  int cancelled = 0;
  check_raised(PMPI_Test_cancelled(&status, &cancelled));
  if (cancelled != 0) return std::nullopt;

  if (aside) {
    const ConstBytes data = aside.bytes().first(std::min(arrived, aside.bytes().size()));
    if (const auto size = failed ? std::nullopt : framed_size(data, identity)) {
      return decode(data, *size);
    }
    const ConstBytes fitting = data.first(std::min(data.size(), destination_.size()));
    if (!fitting.empty()) destination_.write(0, fitting);
    return failed ? std::nullopt : std::optional(arrived);
  }

  // Open MPI gives the status of a truncated message without an error in MPI_Request_get_status.
  if (arrived > destination_.size()) return std::nullopt;
  std::array<std::byte, sizeof(FrameHeader)> head{};
  destination_.read(0, head);
  const std::optional<std::uint64_t> size = framed_size(head, identity);
  if (!size) return std::nullopt;
  const PooledBuffer frame(arrived);
  destination_.read(0, frame.bytes());
  return decode(frame.bytes(), *size);
}

std::uint64_t Receive::decode(ConstBytes frame, std::uint64_t message_bytes) {
  if (!decode_frame(frame, destination_, destination_.size())) throw MpiError(MPI_ERR_INTERN);
  return message_bytes;
}

}  // namespace venturi::p2p
