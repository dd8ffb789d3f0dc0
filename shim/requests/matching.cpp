#include "shim/requests/matching.h"

#include <algorithm>
#include <thread>

namespace venturi::p2p {
namespace {

/// MPI may call the user's error handler, and that may call us.
std::recursive_mutex matching_mutex;

/// By the handle that the user has for it.
auto& matched() {
  static auto* const all = new std::unordered_map<MPI_Message, Matching::Matched>;
  return *all;
}

auto find_held(CommState& comm, int source, int tag) {
  return std::ranges::find_if(comm.held(), [&](const HeldMessage& message) {
    return (source == MPI_ANY_SOURCE || source == message.status.MPI_SOURCE) &&
           (tag == MPI_ANY_TAG || tag == message.status.MPI_TAG);
  });
}

std::optional<HeldMessage> match_natively(const Message& wanted, bool blocks) {
  HeldMessage message;
  int there = 1;
  check_raised(
      blocks ? PMPI_Mprobe(wanted.peer, wanted.tag, wanted.comm, &message.handle, &message.status)
             : PMPI_Improbe(wanted.peer, wanted.tag, wanted.comm, &there, &message.handle,
                            &message.status));
  if (there == 0) return std::nullopt;
  return message;
}

/// Null if the message with this status cannot be a frame.
std::shared_ptr<CommState> state_if_frame_length(const MPI_Status& status, MPI_Comm comm) {
  return is_frame_length(bytes_in(status)) ? CommState::of(comm) : nullptr;
}

/// False until enough of the message has arrived to tell.
bool find_true_status(HeldMessage& message, MPI_Status& status) {
  status = message.status;
  const FrameIdentity identity = identity_of(status);
  if (!is_frame_length(identity.frame_bytes)) return true;
  message.fetch();
  int arrived = 0;
  MPI_Status unused;
  check_raised(PMPI_Request_get_status(message.request, &arrived, &unused));
  if (arrived == 0) return false;
  if (const auto size = framed_size(message.bytes.bytes(), identity)) set_bytes_in(status, *size);
  return true;
}

/// Fetching used up the message's own handle. That of an empty message to ourselves is as unique,
/// and MPI can convert it for Fortran.
MPI_Message make_handle(MPI_Request& sent) {
  MPI_Message handle = MPI_MESSAGE_NULL;
  check(PMPI_Isend(nullptr, 0, MPI_BYTE, 0, 0, process.self, &sent));
  check(PMPI_Mprobe(0, 0, process.self, &handle, MPI_STATUS_IGNORE));
  return handle;
}

}  // namespace

MatchingLock::MatchingLock() : lock_(matching_mutex, std::defer_lock) {
  if (process.threaded) lock_.lock();
}

std::optional<HeldMessage> Matching::release(CommState& comm, int source, int tag) {
  const auto found = find_held(comm, source, tag);
  if (found == comm.held().end()) return std::nullopt;
  HeldMessage message = std::move(*found);
  comm.held().erase(found);
  --held_;
  return message;
}

std::optional<HeldMessage> Matching::take(CommState& comm, int source, int tag) {
  std::optional<HeldMessage> message = release(comm, source, tag);
  if (message) message->fetch();
  return message;
}

std::optional<HeldMessage> Matching::take(const Message& receive) {
  const std::shared_ptr comm = held_ > 0 ? CommState::of(receive.comm) : nullptr;
  return comm && receive.data() ? take(*comm, receive.peer, receive.tag) : std::nullopt;
}

int Matching::probe(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status) {
  MPI_Status found{};
  const auto look = [&] {
    // Only so does MPI wait in its own way. Another thread could take the message meanwhile.
    const bool blocks = flag == nullptr && is_idle();
    return handle != nullptr ? match(wanted, blocks, *handle, found) : peek(wanted, blocks, found);
  };
  // A poll too waits for what it fetches. That completes a synchronous send, whose sender may then
  // tell this rank to stop polling.
  Finding finding = look();
  while (finding == Finding::arriving || (finding == Finding::none && flag == nullptr)) {
    std::this_thread::yield();
    finding = look();
  }
  if (flag != nullptr) *flag = finding == Finding::message ? 1 : 0;
  if (finding == Finding::message) copy_status(found, status);
  return MPI_SUCCESS;
}

Matching::Finding Matching::peek(const Message& wanted, bool blocks, MPI_Status& status) {
  const MatchingLock lock;
  std::shared_ptr comm = held_ > 0 ? CommState::of(wanted.comm) : nullptr;
  if (!comm || find_held(*comm, wanted.peer, wanted.tag) == comm->held().end()) {
    int there = 1;
    check_raised(blocks ? PMPI_Probe(wanted.peer, wanted.tag, wanted.comm, &status)
                        : PMPI_Iprobe(wanted.peer, wanted.tag, wanted.comm, &there, &status));
    if (there == 0) return Finding::none;
    comm = state_if_frame_length(status, wanted.comm);
    if (!comm) return Finding::message;
    if (!hold_up_to(*comm, status)) return Finding::none;
  }
  return find_true_status(*find_held(*comm, wanted.peer, wanted.tag), status) ? Finding::message
                                                                              : Finding::arriving;
}

Matching::Finding Matching::match(const Message& wanted, bool blocks, MPI_Message& handle,
                                  MPI_Status& status) {
  std::optional<HeldMessage> message;
  {
    const MatchingLock lock;
    if (const std::shared_ptr comm = held_ > 0 ? CommState::of(wanted.comm) : nullptr) {
      message = release(*comm, wanted.peer, wanted.tag);
    }
    if (!message) message = match_natively(wanted, blocks);
  }
  if (!message) return Finding::none;
  std::shared_ptr comm = state_if_frame_length(message->status, wanted.comm);
  if (!comm) {
    handle = message->handle;
    status = message->status;
    return Finding::message;
  }
  while (!find_true_status(*message, status)) std::this_thread::yield();
  const MatchingLock lock;
  MPI_Request sent = MPI_REQUEST_NULL;
  handle = make_handle(sent);
  matched().emplace(handle, Matched{std::move(comm), std::move(*message), sent});
  return Finding::message;
}

/// False if the sender has cancelled the message.
bool Matching::hold_up_to(CommState& comm, const MPI_Status& found) {
  // The wildcard finds nothing where the program has asserted that it uses none.
  for (const int tag : {int{MPI_ANY_TAG}, found.MPI_TAG}) {
    const Message next{.peer = found.MPI_SOURCE, .tag = tag, .comm = comm.user().comm};
    while (std::optional<HeldMessage> message = match_natively(next, false)) {
      ++held_;
      if (comm.held().emplace_back(std::move(*message)).status.MPI_TAG == found.MPI_TAG)
        return true;
    }
  }
  return false;
}

std::optional<Matching::Matched> Matching::redeem(MPI_Message* handle) {
  const MatchingLock lock;
  auto entry = matched().extract(*handle);
  if (!entry) return std::nullopt;
  check(PMPI_Mrecv(nullptr, 0, MPI_BYTE, handle, MPI_STATUS_IGNORE));
  check(PMPI_Wait(&entry.mapped().handle_sent, MPI_STATUS_IGNORE));
  return std::move(entry.mapped());
}

}  // namespace venturi::p2p
