#include "shim/sends/message.h"

#include "shim/errors.h"

namespace venturi::p2p {
namespace {

/// MPI can read and write a GPU's memory.
void copy_through_mpi(ConstBytes from, Bytes to) {
  constexpr unsigned guaranteed_tags = 32767;
  constexpr std::size_t piece = std::size_t{1} << 30;
  static std::atomic<unsigned> copies;
  const int tag = ProcessState::first_copy_tag +
                  static_cast<int>(copies++ % (guaranteed_tags - ProcessState::first_copy_tag));
  for (std::size_t done = 0; done < from.size(); done += piece) {
    const int count = static_cast<int>(std::min(piece, from.size() - done));
    check(PMPI_Sendrecv(&from[done], count, MPI_BYTE, process.rank, tag, &to[done], count, MPI_BYTE,
                        process.rank, tag, process.comm, MPI_STATUS_IGNORE));
  }
}

}  // namespace

std::optional<UserBuffer> Message::data() const {
  if (!size()) return std::nullopt;
  const bool plainly_valid = count == 0 || (buffer != nullptr && find_predefined(type) != nullptr);
  if (!plainly_valid && PMPI_Send(buffer, 1, type, MPI_PROC_NULL, 0, process.comm) != MPI_SUCCESS) {
    return std::nullopt;
  }
  const UserBuffer::Block all{0, count, type};
  return UserBuffer(buffer, {&all, 1}, copy_through_mpi);
}

LargeType::LargeType(std::int64_t count, MPI_Datatype element) {
  constexpr int block = 1 << 30;
  std::array types{MPI_DATATYPE_NULL, element};
  check_raised(PMPI_Type_contiguous(block, element, types.data()));
  const std::array lengths{static_cast<int>(count / block), static_cast<int>(count % block)};
  const std::array<MPI_Aint, 2> offsets{0, (count - count % block) * type_extent(element)};
  const int made =
      PMPI_Type_create_struct(2, lengths.data(), offsets.data(), types.data(), &handle_);
  PMPI_Type_free(types.data());
  check_raised(made);
  check_raised(PMPI_Type_commit(&handle_));
}

// Both MPIs keep a status's size in bytes, whatever the type of the receive.
std::uint64_t bytes_in(const MPI_Status& status) {
  MPI_Count bytes = 0;
  check_raised(PMPI_Get_elements_x(&status, MPI_BYTE, &bytes));
  return std::max<MPI_Count>(bytes, 0);
}

void set_bytes_in(MPI_Status& status, std::uint64_t bytes) {
  check_raised(PMPI_Status_set_elements_x(&status, MPI_BYTE, static_cast<MPI_Count>(bytes)));
}

void copy_status(MPI_Status from, MPI_Status* to) {
  if (to == MPI_STATUS_IGNORE) return;
  from.MPI_ERROR = to->MPI_ERROR;
  *to = from;
}

FrameIdentity identity_of(const MPI_Status& status) {
  return {process.mark, status.MPI_SOURCE, status.MPI_TAG, bytes_in(status)};
}

bool has_class(int error, int error_class) {
  int found = MPI_SUCCESS;
  if (error != MPI_SUCCESS) PMPI_Error_class(error, &found);
  return found == error_class;
}

}  // namespace venturi::p2p
