#include "shim/transport/mpi_transport.h"

#include <algorithm>
#include <functional>

#include "shim/errors.h"
#include "shim/transport/revocation.h"

namespace venturi {
namespace {

int count_of(const auto& span) { return static_cast<int>(span.size()); }

}  // namespace

MpiTransport::MpiTransport(MPI_Comm comm, std::span<const Endpoint> endpoints, int rank,
                           TagSpace tags)
    : comm_(comm),
      rank_(rank),
      job_rank_(endpoints[rank].job_rank),
      tags_(std::move(tags)),
      peers_(endpoints) {
  call_.ranks = count_of(endpoints);
}

void MpiTransport::post_send(int peer, int tag, ConstBytes message, Ticket ticket,
                             bool synchronous) {
  const Endpoint to = peers_.endpoint(peer);
  posted_.push_back({ticket, false, tag < TagSpace::first_number, to.job_rank});
  check((synchronous ? PMPI_Issend : PMPI_Isend)(message.data(), count_of(message), MPI_BYTE,
                                                 to.job_rank, to.first_tag + tag, comm_,
                                                 &requests_.emplace_back(MPI_REQUEST_NULL)));
}

void MpiTransport::send(int peer, int number, ConstBytes message, Ticket ticket) {
  // Frames are often small enough for MPI to send at once. Unless some waited for their receiver, a
  // sender could run ahead until that one's memory was full.
  post_send(peer, TagSpace::first_number + number, message, ticket, number % 16 == 0);
}

void MpiTransport::receive(int peer, int number, Bytes room, Ticket ticket) {
  post_receive(peer, TagSpace::first_number + number, room, ticket);
}

void MpiTransport::post_receive(int peer, int tag, Bytes room, Ticket ticket) {
  const int from = peers_.endpoint(peer).job_rank;
  posted_.push_back({ticket, true, tag < TagSpace::first_number, from});
  check(PMPI_Irecv(room.data(), count_of(room), MPI_BYTE, from, tags_.first() + tag, comm_,
                   &requests_.emplace_back(MPI_REQUEST_NULL)));
}

std::span<const Completion> MpiTransport::poll(bool wait) {
  test();
  if (!wait || !completions_.empty()) return completions_;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point since = pause_ ? Clock::now() : Clock::time_point();
  for (StallTimer timer; completions_.empty() && !requests_.empty(); test()) {
    if (pause_) pause_(since);
    if (!timer.check_is_due()) continue;
    if (revoked_ && revoked_()) fail_as_revoked();
    if (timer.expires()) describe_stall();
  }
  return completions_;
}

void MpiTransport::test() {
  // On a node of 128 ranks a window of chunks has thousands of messages. A test looks at some of
  // them, and the next goes on from there.
  constexpr std::size_t most_tested = 256;
  completions_.clear();
  const std::size_t pending = requests_.size();
  if (cursor_ >= pending || pending <= most_tested) cursor_ = 0;
  const std::size_t count = std::min(most_tested, pending - cursor_);
  complete_some(cursor_, count);
  cursor_ += count - completions_.size();
}

const MpiTransport::Posted& MpiTransport::most_awaited() const {
  const auto receive = std::ranges::find_if(posted_, &Posted::is_receive);
  return receive != posted_.end() ? *receive : posted_.front();
}

std::optional<int> MpiTransport::awaited_job_rank() const {
  return posted_.empty() ? std::nullopt : std::optional(most_awaited().job_rank);
}

void MpiTransport::describe_stall() const {
  const Posted& awaited = most_awaited();
  report_stall(call_, awaited.is_note ? Awaited::agreement : Awaited::data, job_rank_,
               awaited.job_rank);
}

/// The program goes on with other communicators, so no late message may land in the scratch memory.
void MpiTransport::fail_as_revoked() {
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    if (!posted_[i].is_receive) continue;
    PMPI_Cancel(&requests_[i]);
    PMPI_Wait(&requests_[i], MPI_STATUS_IGNORE);
  }
  throw MpiError(error_revoked);
}

void MpiTransport::complete_some(std::size_t first, std::size_t count) {
  if (indices_.size() < count) {
    indices_.resize(requests_.capacity());
    statuses_.resize(requests_.capacity());
  }
  int done = 0;
  const int code = test_some_(static_cast<int>(count), requests_.data() + first, &done,
                              indices_.data(), statuses_.data());
  for (int i = 0; code == MPI_ERR_IN_STATUS && i < done; ++i) check(statuses_[i].MPI_ERROR);
  check(code);

  for (int i = 0; i < done; ++i) {
    const Posted posted = posted_[first + indices_[i]];
    int bytes = 0;
    if (posted.is_receive) check(PMPI_Get_count(&statuses_[i], MPI_BYTE, &bytes));
    completions_.push_back({posted.ticket, static_cast<std::size_t>(bytes)});
  }
  const std::span completed = std::span(indices_).first(std::max(done, 0));
  std::ranges::sort(completed, std::greater());
  for (const int index : completed) {
    requests_[first + index] = requests_.back();
    posted_[first + index] = posted_.back();
    requests_.pop_back();
    posted_.pop_back();
  }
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
  const int tag = self_tag();
  check(PMPI_Sendrecv(from.data(), count_of(from), MPI_BYTE, job_rank_, tag, to.data(),
                      count_of(to), MPI_BYTE, job_rank_, tag, comm_, MPI_STATUS_IGNORE));
}

void MpiTransport::send_note(int peer, ConstBytes note) try {
  post_send(peer, TagSpace::note_tag, note, 0, false);
} catch (...) {
  abandon();
  throw;
}

void MpiTransport::receive_note(int peer, Bytes room) try {
  post_receive(peer, TagSpace::note_tag, room, 0);
} catch (...) {
  abandon();
  throw;
}

bool MpiTransport::notes_are_done() {
  if (!requests_.empty()) test();
  return requests_.empty();
}

void MpiTransport::await_notes() try {
  while (!requests_.empty()) poll(true);
} catch (...) {
  abandon();
  throw;
}

void MpiTransport::exchange_notes(std::span<const int> readers, std::span<const std::int64_t> note,
                                  std::span<const int> writers, std::span<std::int64_t> replies) {
  for (std::size_t i = 0; i < writers.size(); ++i) {
    const std::size_t length = replies.size() / writers.size();
    receive_note(writers[i], std::as_writable_bytes(replies.subspan(i * length, length)));
  }
  for (const int reader : readers) send_note(reader, std::as_bytes(note));
  await_notes();
}

void MpiTransport::exchange_edge_notes(std::span<const Note> sent, std::span<Note> received,
                                       std::span<const Note> offers) try {
  for (Note& note : received)
    receive_note(note.peer, std::as_writable_bytes(std::span(note.words)));
  for (const Note& note : sent) send_note(note.peer, std::as_bytes(std::span(note.words)));
  for (const Note& offer : offers) {
    post_send(offer.peer, offer_tag(), std::as_bytes(std::span(offer.words)), 0, true);
  }
  await_notes();
} catch (...) {
  abandon();
  throw;
}

MPI_Request MpiTransport::listen_for(Note& offer) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Irecv(offer.words.data(), sizeof offer.words, MPI_BYTE,
                   peers_.endpoint(offer.peer).job_rank, tags_.first() + offer_tag(), comm_,
                   &request));
  return request;
}

}  // namespace venturi
