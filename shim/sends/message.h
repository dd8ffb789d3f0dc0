// The arguments of a send or a receive, and the MPI's own calls for them.
#pragma once

#include <mpi.h>

#include <optional>
#include <utility>

#include "shim/datatype/predefined.h"
#include "shim/datatype/user_buffer.h"
#include "shim/sends/process_state.h"

namespace venturi::p2p {

struct Message {
  /// Nothing if the count or the type is invalid.
  [[nodiscard]] std::optional<std::uint64_t> size() const {
    const auto each = count >= 0 ? type_size(type, process.comm) : std::nullopt;
    return each ? std::optional(*each * count) : std::nullopt;
  }

  /// Nothing if native MPI would refuse the buffer.
  [[nodiscard]] std::optional<UserBuffer> data() const;

  /// With the same peer, tag and communicator.
  [[nodiscard]] Message with_bytes(Bytes bytes) const {
    return {bytes.data(), std::ssize(bytes), MPI_BYTE, peer, tag, comm};
  }

  [[nodiscard]] Message with_type(MPI_Datatype of_addresses) const {
    return {MPI_BOTTOM, 1, of_addresses, peer, tag, comm};
  }

  const void* buffer = nullptr;
  std::int64_t count = 0;
  MPI_Datatype type = MPI_BYTE;
  int peer = MPI_PROC_NULL;
  int tag = 0;
  MPI_Comm comm = MPI_COMM_NULL;
};

/// One datatype for more elements than an int can count, since not every MPI has the `_c` calls.
class LargeType {
 public:
  LargeType(std::int64_t count, MPI_Datatype element);
  ~LargeType() { PMPI_Type_free(&handle_); }
  LargeType(const LargeType&) = delete;
  LargeType& operator=(const LargeType&) = delete;

  [[nodiscard]] MPI_Datatype get() const { return handle_; }

 private:
  MPI_Datatype handle_ = MPI_DATATYPE_NULL;
};

/// Gives `call` the buffer, a count that is an int, and the type.
template <class Call>
int with_int_count(const Message& message, Call call) {
  void* const buffer = const_cast<void*>(message.buffer);
  if (message.count <= INT_MAX) {
    return call(buffer, static_cast<int>(std::max<std::int64_t>(message.count, -1)), message.type);
  }
  return call(buffer, 1, LargeType(message.count, message.type).get());
}

/// For a function such as PMPI_Send or PMPI_Irecv.
template <class Function, class... Rest>
int call_native(Function function, const Message& message, Rest... rest) {
  return with_int_count(message, [&](void* buffer, int count, MPI_Datatype type) {
    return function(buffer, count, type, message.peer, message.tag, message.comm, rest...);
  });
}

std::uint64_t bytes_in(const MPI_Status& status);
void set_bytes_in(MPI_Status& status, std::uint64_t bytes);

/// Leaves MPI_ERROR alone, as the calls with one status do. `to` may be MPI_STATUS_IGNORE.
void copy_status(MPI_Status from, MPI_Status* to);

/// What the message with this status begins with, if it is a frame.
FrameIdentity identity_of(const MPI_Status& status);

bool has_class(int error, int error_class);

}  // namespace venturi::p2p
