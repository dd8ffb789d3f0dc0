#include "shim/link/mpi_transport.h"

#include "shim/errors.h"

namespace venturi {
namespace {

int count_of(const auto& span) { return static_cast<int>(span.size()); }

}  // namespace

MpiTransport::MpiTransport(MPI_Comm comm, int rank, int ranks)
    : comm_(comm), rank_(rank), sends_numbered_(ranks), receives_numbered_(ranks) {}

void MpiTransport::send(int peer, int number, ConstBytes message, Ticket ticket) {
  posted_.push_back({ticket, false});
  // Frames are often small enough for MPI to send at once. Unless some waited for their receiver, a
  // sender could run ahead until that one's memory was full.
  check((number % 16 == 0 ? PMPI_Issend : PMPI_Isend)(message.data(), count_of(message), MPI_BYTE,
                                                      peer, number, comm_,
                                                      &requests_.emplace_back(MPI_REQUEST_NULL)));
}

void MpiTransport::receive(int peer, int number, Bytes room, Ticket ticket) {
  posted_.push_back({ticket, true});
  check(PMPI_Irecv(room.data(), count_of(room), MPI_BYTE, peer, number, comm_,
                   &requests_.emplace_back(MPI_REQUEST_NULL)));
}

std::span<const Completion> MpiTransport::poll(bool wait) {
  indices_.resize(requests_.size());
  statuses_.resize(requests_.size());
  int done = 0;
  const int code = (wait ? PMPI_Waitsome : PMPI_Testsome)(count_of(requests_), requests_.data(),
                                                          &done, indices_.data(), statuses_.data());
  for (int i = 0; code == MPI_ERR_IN_STATUS && i < done; ++i) check(statuses_[i].MPI_ERROR);
  check(code);

  completions_.clear();
  for (int i = 0; i < done; ++i) {
    const Posted posted = posted_[indices_[i]];
    int bytes = 0;
    if (posted.is_receive) check(PMPI_Get_count(&statuses_[i], MPI_BYTE, &bytes));
    completions_.push_back({posted.ticket, static_cast<std::size_t>(bytes)});
  }
  if (done > 0) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (requests_[i] == MPI_REQUEST_NULL) continue;
      requests_[kept] = requests_[i];
      posted_[kept++] = posted_[i];
    }
    requests_.resize(kept);
    posted_.resize(kept);
  }
  return completions_;
}

void MpiTransport::abandon() noexcept {
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    if (requests_[i] == MPI_REQUEST_NULL) continue;
    if (posted_[i].is_receive) PMPI_Cancel(&requests_[i]);
    PMPI_Request_free(&requests_[i]);
  }
  requests_.clear();
  posted_.clear();
}

void MpiTransport::copy(ConstBytes from, Bytes to) const {
  check(PMPI_Sendrecv(from.data(), count_of(from), MPI_BYTE, rank_, copy_tag, to.data(),
                      count_of(to), MPI_BYTE, rank_, copy_tag, comm_, MPI_STATUS_IGNORE));
}

void MpiTransport::send_note(int peer, std::span<const std::int64_t> note) const {
  check(PMPI_Send(note.data(), count_of(note), MPI_INT64_T, peer, note_tag, comm_));
}

void MpiTransport::receive_note(int peer, std::span<std::int64_t> note) const {
  check(PMPI_Recv(note.data(), count_of(note), MPI_INT64_T, peer, note_tag, comm_,
                  MPI_STATUS_IGNORE));
}

void MpiTransport::swap_notes(std::span<const int> readers, std::span<const std::int64_t> note,
                              int writer, std::span<std::int64_t> reply) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Irecv(reply.data(), count_of(reply), MPI_INT64_T, writer, note_tag, comm_, &request));
  for (const int reader : readers) send_note(reader, note);
  check(PMPI_Wait(&request, MPI_STATUS_IGNORE));
}

}  // namespace venturi
