#include "shim/requests/matching.h"

#include <algorithm>
#include <thread>

namespace venturi::p2p {
namespace {

/// MPI may call the user's error handler, and that may call us.
std::recursive_mutex mutex;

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

MatchingLock::MatchingLock() : lock_(mutex, std::defer_lock) {
  if (process.threaded) lock_.lock();
}

std::optional<HeldMessage> Matching::take(CommState& comm, int source, int tag) {
  const auto found = find_held(comm, source, tag);
  if (found == comm.held().end()) return std::nullopt;
  found->fetch();
  HeldMessage message = std::move(*found);
  comm.held().erase(found);
  --held_;
  return message;
}

std::optional<HeldMessage> Matching::take(const Message& receive) {
  const std::shared_ptr comm = held_ > 0 ? CommState::of(receive.comm) : nullptr;
  return comm && receive.data() ? take(*comm, receive.peer, receive.tag) : std::nullopt;
}

int Matching::probe(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status) {
  MPI_Status found{};
  // Only so does MPI wait in its own way. Another thread could take the message meanwhile.
  if (flag == nullptr && is_idle()) {
    check_raised(PMPI_Probe(wanted.peer, wanted.tag, wanted.comm, &found));
    if (handle == nullptr && !is_frame_length(bytes_in(found))) {
      copy_status(found, status);
      return MPI_SUCCESS;
    }
  }
  bool there = probe_once(wanted, handle, found);
  while (!there && flag == nullptr) {
    std::this_thread::yield();
    there = probe_once(wanted, handle, found);
  }
  if (flag != nullptr) *flag = there ? 1 : 0;
  if (there) copy_status(found, status);
  return MPI_SUCCESS;
}

bool Matching::probe_once(const Message& wanted, MPI_Message* handle, MPI_Status& status) {
  const MatchingLock lock;
  std::shared_ptr comm = held_ > 0 ? CommState::of(wanted.comm) : nullptr;
  if (!comm || find_held(*comm, wanted.peer, wanted.tag) == comm->held().end()) {
    int there = 0;
    check_raised(PMPI_Iprobe(wanted.peer, wanted.tag, wanted.comm, &there, &status));
    if (there == 0) return false;
    comm = is_frame_length(bytes_in(status)) ? CommState::of(wanted.comm) : nullptr;
    if (!comm) {
      if (handle == nullptr) return true;
      const int source = wanted.peer == MPI_ANY_SOURCE ? status.MPI_SOURCE : wanted.peer;
      check_raised(PMPI_Improbe(source, status.MPI_TAG, wanted.comm, &there, handle, &status));
      return there != 0;
    }
    if (!hold_up_to(*comm, status)) return false;
  }

  const auto found = find_held(*comm, wanted.peer, wanted.tag);
  if (!find_true_status(*found, status)) return false;
  if (handle == nullptr) return true;
  MPI_Request sent = MPI_REQUEST_NULL;
  *handle = found->bytes ? make_handle(sent) : found->handle;
  if (found->bytes) matched().emplace(*handle, Matched{comm, std::move(*found), sent});
  comm->held().erase(found);
  --held_;
  return true;
}

/// False if the sender has cancelled the message.
bool Matching::hold_up_to(CommState& comm, const MPI_Status& found) {
  // The wildcard finds nothing where the program has asserted that it uses none.
  for (const int tag : {MPI_ANY_TAG, found.MPI_TAG}) {
    for (;;) {
      HeldMessage message;
      int there = 0;
      check_raised(PMPI_Improbe(found.MPI_SOURCE, tag, comm.user().comm, &there, &message.handle,
                                &message.status));
      if (there == 0) break;
      ++held_;
      if (comm.held().emplace_back(std::move(message)).status.MPI_TAG == found.MPI_TAG) return true;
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
