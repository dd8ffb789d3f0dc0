#include "shim/transport/mpi_transport.h"

#include "shim/errors.h"

namespace venturi {
namespace {

int count_of(const auto& span) { return static_cast<int>(span.size()); }

}  // namespace

MpiTransport::MpiTransport(MPI_Comm comm, std::span<const Endpoint> endpoints, int rank,
                           TagSpace tags)
    : comm_(comm), job_rank_(endpoints[rank].job_rank), tags_(std::move(tags)) {
  peers_.reserve(endpoints.size());
  for (const Endpoint endpoint : endpoints) peers_.push_back({endpoint});
}

void MpiTransport::post_send(int peer, int tag, ConstBytes message, Ticket ticket,
                             bool synchronous) {
  const Endpoint to = peers_[peer].endpoint;
  posted_.push_back({ticket, false});
  check((synchronous ? PMPI_Issend : PMPI_Isend)(message.data(), count_of(message), MPI_BYTE,
                                                 to.job_rank, to.first_tag + tag, comm_,
                                                 &requests_.emplace_back(MPI_REQUEST_NULL)));
}

void MpiTransport::send(int peer, int number, ConstBytes message, Ticket ticket) {
  // Frames are often small enough for MPI to send at once. Unless some waited for their receiver, a
  // sender could run ahead until that one's memory was full.
  post_send(peer, number, message, ticket, number % 16 == 0);
}

void MpiTransport::receive(int peer, int number, Bytes room, Ticket ticket) {
  posted_.push_back({ticket, true});
  check(PMPI_Irecv(room.data(), count_of(room), MPI_BYTE, peers_[peer].endpoint.job_rank,
                   tags_.first() + number, comm_, &requests_.emplace_back(MPI_REQUEST_NULL)));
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
  tags_.retire();
}

void MpiTransport::copy(ConstBytes from, Bytes to) const {
  const int tag = tags_.first() + TagSpace::copy_tag;
  check(PMPI_Sendrecv(from.data(), count_of(from), MPI_BYTE, job_rank_, tag, to.data(),
                      count_of(to), MPI_BYTE, job_rank_, tag, comm_, MPI_STATUS_IGNORE));
}

void MpiTransport::exchange_notes(std::span<const int> readers, std::span<const std::int64_t> note,
                                  std::span<const int> writers,
                                  std::span<std::int64_t> replies) try {
  for (std::size_t i = 0; i < writers.size(); ++i) {
    const std::size_t length = replies.size() / writers.size();
    receive(writers[i], TagSpace::note_tag,
            std::as_writable_bytes(replies.subspan(i * length, length)), 0);
  }
  for (const int reader : readers) {
    post_send(reader, TagSpace::note_tag, std::as_bytes(note), 0, false);
  }
  while (!requests_.empty()) poll(true);
} catch (...) {
  abandon();
  throw;
}

}  // namespace venturi
