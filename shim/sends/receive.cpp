#include "shim/sends/receive.h"

#include <new>

#include "shim/implementation.h"
#include "shim/requests/lock.h"
#include "shim/sends/announcements.h"

namespace venturi::p2p {
namespace {

/// Only under the lock.
PooledBuffer& reserve() {
  static auto* const buffer = new PooledBuffer;
  return *buffer;
}

}  // namespace

bool Receive::reserve_memory() try {
  reserve_frame_scratch();
  reserve() = PooledBuffer(longest_frame);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

const Message& Receive::to_post(const Message& message) {
  if (posted_) return *posted_;
  Message& posted = posted_.emplace(message);
  const std::uint64_t room = destination_.size();
  // One datatype cannot span a GPU's memory and ours.
  const bool has_tail = room > longest_frame && !destination_.on_device();
  // Without memory of ours, a frame lands in the program's buffer: better so than to abort.
  if (!(has_tail && stage(longest_frame, posted)) && !stage(room, posted)) stage(0, posted);
  return posted;
}

// MPI sees only bytes, since MPICH refuses a message that ends within one of a type's values, and
// may copy a long double or a bool as a number.
bool Receive::stage(std::uint64_t head_bytes, Message& posted) {
  PooledBuffer head =
      head_bytes > 0 ? PooledBuffer::if_memory_is_ample(head_bytes + 1) : PooledBuffer();
  if (head_bytes > 0 && !head) return false;
  const Bytes memory = head.bytes();
  head.shrink(head_bytes);
  const bool has_tail = head_bytes < destination_.size();
  // Open MPI writes past the end of a contiguous buffer that is too small for its message.
  const bool has_gap = head && !has_tail && is_open_mpi() && !comm_->error_handler()->is_fatal();
  if (has_tail || has_gap) {
    auto type = std::make_unique<ByteType>();
    type->append(memory.first(has_gap ? head_bytes - 1 : head_bytes));
    if (has_gap) type->append(memory.last(1));
    if (!type->append(destination_, head_bytes)) return false;
    posted = posted.with_type(type->commit());
    type_ = std::move(type);
  } else {
    posted = posted.with_bytes(head.bytes());
  }
  head_ = std::move(head);
  has_gap_ = has_gap;
  return true;
}

int Receive::finish(MPI_Status& status, bool failed, ConstBytes fetched) noexcept try {
  int cancelled = 0;
  check_raised(PMPI_Test_cancelled(&status, &cancelled));
  if (cancelled != 0) return MPI_SUCCESS;

  const FrameIdentity identity = identity_of(status);
  const Bytes head = head_.bytes();
  if (has_gap_) head.back() = *(head.data() + head.size());
  const ConstBytes arrived =
      fetched.empty() ? head.first(std::min(identity.frame_bytes, head.size())) : fetched;
  if (failed) {
    if (!arrived.empty() && !begins_with(arrived, process.mark)) deliver(arrived, {});
    return MPI_SUCCESS;
  }

  const std::uint64_t size =
      arrived.empty() ? deliver_in_place(identity) : deliver(arrived, identity);
  if (const std::optional<WireEnvelope> envelope = comm_->envelope_if_announced(status)) {
    retire_announcement(*envelope, size);
  }
  set_bytes_in(status, std::min(size, destination_.size()));
  return size > destination_.size() ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
} catch (const std::exception& failure) {
  return error_code_for(failure);
}

std::uint64_t Receive::deliver(ConstBytes arrived, const FrameIdentity& identity) {
  if (const std::optional<std::uint64_t> size = framed_size(arrived, identity)) {
    if (!decode_frame(arrived, destination_, destination_.size())) throw MpiError(MPI_ERR_INTERN);
    return *size;
  }
  const ConstBytes fitting = arrived.first(std::min(arrived.size(), destination_.size()));
  if (!fitting.empty()) destination_.write(0, fitting);
  return identity.frame_bytes;
}

std::uint64_t Receive::deliver_in_place(const FrameIdentity& identity) {
  const std::uint64_t length = identity.frame_bytes;
  if (length < shortest_frame || length > longest_frame) return length;
  const MessageLock lock;
  const Bytes copy = reserve().bytes().first(length);
  destination_.read(0, copy.first(sizeof(FrameHeader)));
  if (!framed_size(copy, identity)) return length;
  destination_.read(0, copy);
  return deliver(copy, identity);
}

}  // namespace venturi::p2p
