#include "shim/sends/matching.h"

#include <algorithm>
#include <thread>

#include "shim/requests/lock.h"
#include "shim/requests/pending_messages.h"

namespace venturi::p2p {
namespace {

/// By the handle that the user has for it.
auto& matched() {
  static auto* const all = new std::unordered_map<MPI_Message, Matching::Matched>;
  return *all;
}

auto find_held(MessageState& comm, int source, int tag) {
  return std::ranges::find_if(comm.held(), [&](const HeldMessage& message) {
    return (source == MPI_ANY_SOURCE || source == message.status.MPI_SOURCE) &&
           (tag == MPI_ANY_TAG || tag == message.status.MPI_TAG);
  });
}

std::optional<HeldMessage> match_natively(const MessageState& comm, int source, int tag) {
  HeldMessage message;
  int there = 0;
  check_raised(
      PMPI_Improbe(source, tag, comm.user().comm, &there, &message.handle, &message.status));
  if (there == 0) return std::nullopt;
  return message;
}

/// Turns the length in `status` into the size. False if the announcements do not tell that.
bool correct_by_announcement(MessageState& comm, MPI_Status& status) {
  const std::optional<WireEnvelope> envelope = comm.envelope_if_announced(status);
  if (!envelope) return true;
  const std::optional<std::uint64_t> size = announced_size(*envelope);
  if (size) set_bytes_in(status, *size);
  return size.has_value();
}

/// The same from the message itself. False until that has arrived.
bool correct_by_fetching(HeldMessage& message, MPI_Status& status) {
  const FrameIdentity identity = identity_of(status);
  if (!message.fetched) {
    message.fetched = PooledBuffer(identity.frame_bytes);
    message.receive_into(Message().with_bytes(message.fetched.bytes()));
  }
  int arrived = 0;
  MPI_Status unused;
  check_raised(PMPI_Request_get_status(message.request, &arrived, &unused));
  if (arrived == 0) return false;
  if (const auto size = framed_size(message.fetched.bytes(), identity)) set_bytes_in(status, *size);
  return true;
}

/// Fetching used up the message's own handle. That of an empty message to ourselves is as unique,
/// and MPI can convert it for Fortran.
MPI_Message make_handle(MPI_Request& sent) {
  MPI_Message handle = MPI_MESSAGE_NULL;
  check(PMPI_Isend(nullptr, 0, MPI_BYTE, process.rank, ProcessState::handle_tag, process.comm,
                   &sent));
  check(PMPI_Mprobe(process.rank, ProcessState::handle_tag, process.comm, &handle,
                    MPI_STATUS_IGNORE));
  return handle;
}

}  // namespace

std::optional<HeldMessage> Matching::take(MessageState& comm, int source, int tag) {
  const auto found = find_held(comm, source, tag);
  if (found == comm.held().end()) return std::nullopt;
  HeldMessage message = std::move(*found);
  comm.held().erase(found);
  --held_;
  return message;
}

int Matching::probe(const std::shared_ptr<MessageState>& comm, int source, int tag, int* flag,
                    MPI_Message* handle, MPI_Status* status) {
  MPI_Status found{};
  const auto look = [&] {
    const MessageLock lock;
    // Only so does MPI wait in its own way. Another thread could take the message meanwhile.
    const bool blocks = flag == nullptr && is_idle();
    return peek(*comm, source, tag, blocks, found) &&
           (handle == nullptr || match(comm, found, *handle));
  };
  bool there = look();
  while (!there && flag == nullptr) {
    std::this_thread::yield();
    there = look();
  }
  if (flag != nullptr) *flag = there ? 1 : 0;
  if (there) copy_status(found, status);
  return MPI_SUCCESS;
}

bool Matching::peek(MessageState& comm, int source, int tag, bool blocks, MPI_Status& status) {
  if (find_held(comm, source, tag) == comm.held().end()) {
    int there = 1;
    check_raised(blocks ? PMPI_Probe(source, tag, comm.user().comm, &status)
                        : PMPI_Iprobe(source, tag, comm.user().comm, &there, &status));
    if (there == 0) return false;
    if (correct_by_announcement(comm, status)) return true;
    // The other candidates may be messages that have arrived since the last poll.
    PendingMessages::poll();
    if (correct_by_announcement(comm, status)) return true;
    if (!hold_up_to(comm, status)) return false;
  }
  HeldMessage& message = *find_held(comm, source, tag);
  status = message.status;
  return (!message.fetched && correct_by_announcement(comm, status)) ||
         correct_by_fetching(message, status);
}

/// False if the sender has cancelled the message.
bool Matching::match(const std::shared_ptr<MessageState>& comm, const MPI_Status& found,
                     MPI_Message& handle) {
  std::optional<HeldMessage> message = take(*comm, found.MPI_SOURCE, found.MPI_TAG);
  if (!message) message = match_natively(*comm, found.MPI_SOURCE, found.MPI_TAG);
  if (!message) return false;
  const std::uint64_t length = bytes_in(message->status);
  const bool may_be_frame = length >= shortest_frame && length <= longest_frame &&
                            comm->job_rank_if_framed(found.MPI_SOURCE);
  handle = may_be_frame ? keep({comm, std::move(*message)}) : message->handle;
  return true;
}

/// False if the sender has cancelled the message.
bool Matching::hold_up_to(MessageState& comm, const MPI_Status& found) {
  // The wildcard finds nothing where the program has asserted that it uses none.
  for (const int tag : {int{MPI_ANY_TAG}, found.MPI_TAG}) {
    while (std::optional<HeldMessage> message = match_natively(comm, found.MPI_SOURCE, tag)) {
      ++held_;
      if (comm.held().emplace_back(std::move(*message)).status.MPI_TAG == found.MPI_TAG)
        return true;
    }
  }
  return false;
}

MPI_Message Matching::keep(Matched kept) {
  const MessageLock lock;
  MPI_Message handle = kept.message.fetched ? make_handle(kept.handle_sent) : kept.message.handle;
  matched().emplace(handle, std::move(kept));
  return handle;
}

std::optional<Matching::Matched> Matching::redeem(MPI_Message* handle) {
  const MessageLock lock;
  auto entry = matched().extract(*handle);
  if (!entry) return std::nullopt;
  if (entry.mapped().message.fetched) {
    check(PMPI_Mrecv(nullptr, 0, MPI_BYTE, handle, MPI_STATUS_IGNORE));
    check(PMPI_Wait(&entry.mapped().handle_sent, MPI_STATUS_IGNORE));
  }
  *handle = MPI_MESSAGE_NULL;
  return std::move(entry.mapped());
}

}  // namespace venturi::p2p
