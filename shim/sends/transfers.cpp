#include "shim/sends/transfers.h"

#include "shim/implementation.h"
#include "shim/requests/completion.h"
#include "shim/requests/lock.h"
#include "shim/sends/receive.h"

namespace venturi::p2p {
namespace {

using Part = GeneralizedRequest::Part;
using SharedRequest = std::shared_ptr<GeneralizedRequest>;

struct PendingSend final : PendingMessage {
  void finish(GeneralizedRequest::Outcome&, MPI_Request) noexcept override {}
  PooledBuffer bytes;
};

/// The receive behind one of the program's persistent ones.
struct PersistentReceive {
  ~PersistentReceive() {
    if (native != MPI_REQUEST_NULL) PMPI_Request_free(&native);
  }
  MPI_Request native = MPI_REQUEST_NULL;
};

struct PendingReceive final : PendingMessage {
  void finish(GeneralizedRequest::Outcome& outcome, MPI_Request native) noexcept override {
    // Open MPI frees one that has failed.
    if (persistent) persistent->native = native;
    if (!receive) return;
    const int error =
        receive->finish(outcome.status, outcome.failure.error != MPI_SUCCESS, fetched.bytes());
    if (error == MPI_SUCCESS) return;
    outcome.failure = {error, [handler = receive->comm()->error_handler()](int returned) {
                         handler->raise(returned);
                       }};
  }

  /// Null if MPI receives into the program's buffer.
  std::shared_ptr<Receive> receive;
  PooledBuffer fetched;
  std::shared_ptr<PersistentReceive> persistent;
};

/// Makes `message` a part of `request`, which is made if it is null. Gives the program's handle.
MPI_Request add_part(SharedRequest& request, Part part, MPI_Comm comm, MPI_Request native,
                     std::unique_ptr<PendingMessage> message) {
  if (!request) request = GeneralizedRequest::start();
  message->request = request;
  message->part = part;
  message->comm = comm;
  PendingMessages::add(native, std::move(message));
  return request->handle();
}

MPI_Request start_send(Outgoing outgoing, SharedRequest request = nullptr) {
  MPI_Request native = MPI_REQUEST_NULL;
  check_raised(
      call_native(outgoing.synchronous ? PMPI_Issend : PMPI_Isend, outgoing.message, &native));
  auto pending = std::make_unique<PendingSend>();
  pending->bytes = std::move(outgoing.bytes);
  const MPI_Request handle =
      add_part(request, Part::send, outgoing.message.comm, native, std::move(pending));
  request->hold(std::move(outgoing.share));
  return handle;
}

int send_blocking(const Outgoing& outgoing) {
  return call_native(outgoing.synchronous ? PMPI_Ssend : PMPI_Send, outgoing.message);
}

/// Null for a receive that native MPI will refuse.
std::shared_ptr<Receive> prepare_receive(const Message& message,
                                         std::shared_ptr<MessageState> comm) {
  std::optional<UserBuffer> destination = message.data();
  if (!destination) return nullptr;
  return std::make_shared<Receive>(std::move(*destination), std::move(comm));
}

/// Null if no frame can reach it either.
std::shared_ptr<Receive> prepare_receive(const Message& message) {
  std::shared_ptr comm = MessageState::if_framed(message.comm, message.peer);
  return comm ? prepare_receive(message, std::move(comm)) : nullptr;
}

/// A receive that MPI has begun.
struct BegunReceive {
  MPI_Request native = MPI_REQUEST_NULL;
  std::unique_ptr<PendingReceive> pending = std::make_unique<PendingReceive>();

  MPI_Request add_to(SharedRequest& request, MPI_Comm comm) {
    if (pending->receive && !is_open_mpi()) {
      const ErrorHandler& handler = *pending->receive->comm()->error_handler();
      pending->needs_own_test = !handler.communicator_is_freed() && !handler.is_that_of_world();
    }
    return add_part(request, Part::receive, comm, native, std::move(pending));
  }
  MPI_Request add_to_new_request(MPI_Comm comm) {
    SharedRequest request;
    return add_to(request, comm);
  }
};

BegunReceive receive_held(HeldMessage held, std::shared_ptr<Receive> receive,
                          const Message& message) {
  if (!held.fetched) held.receive_into(receive->to_post(message));
  BegunReceive begun{held.request};
  begun.pending->receive = std::move(receive);
  begun.pending->fetched = std::move(held.fetched);
  return begun;
}

/// Under the lock.
BegunReceive begin_receive(const Message& message) {
  const bool fits_a_frame = message.size() >= shortest_frame;
  std::shared_ptr receive =
      fits_a_frame || Matching::holds_any() ? prepare_receive(message) : nullptr;
  if (auto held =
          receive ? Matching::take(*receive->comm(), message.peer, message.tag) : std::nullopt) {
    return receive_held(std::move(*held), std::move(receive), message);
  }
  BegunReceive begun;
  if (!fits_a_frame) receive = nullptr;
  check_raised(
      call_native(PMPI_Irecv, receive ? receive->to_post(message) : message, &begun.native));
  begun.pending->receive = std::move(receive);
  return begun;
}

/// Whether a blocking call of MPI's may receive it.
bool may_block_in_mpi(const Message& message) {
  return !process.frames_allowed || Matching::is_idle() || message.peer == MPI_PROC_NULL;
}

/// Through a blocking call of MPI's, which `call` makes.
template <class Call>
int receive_with(const Message& message, MPI_Status* status, Call call) {
  // A short message waits its turn too, lest an older one be delivered over it.
  const bool is_staged = message.size() >= (PendingMessages::empty() ? shortest_frame : 1);
  const std::shared_ptr receiving = is_staged ? prepare_receive(message) : nullptr;
  MPI_Status own{};
  if (receiving && status == MPI_STATUS_IGNORE) status = &own;
  const int result = call(receiving ? receiving->to_post(message) : message, status);
  // Before this message, as they were posted before it.
  PendingMessages::poll();
  if (!receiving || (result != MPI_SUCCESS && !has_class(result, MPI_ERR_TRUNCATE))) return result;
  check(receiving->finish(*status, result != MPI_SUCCESS));
  return result;
}

/// The send of an exchange, from a copy if the receive would write to its buffer.
Outgoing begin_exchange(Send& sending, const Message& out, Buffers buffers) {
  Outgoing outgoing = sending.begin();
  if (outgoing.bytes || buffers == Buffers::apart || out.peer == MPI_PROC_NULL) return outgoing;
  if (const std::optional<UserBuffer> data = out.data(); data && data->size() > 0) {
    outgoing.bytes = PooledBuffer(data->size());
    data->read(0, outgoing.bytes.bytes());
    outgoing.message = out.with_bytes(outgoing.bytes.bytes());
  }
  return outgoing;
}

/// The receive of an exchange whose send has failed.
int withdraw(MPI_Request& request, int error) {
  GeneralizedRequest::cancel(PMPI_Cancel, &request);
  wait_for(&request, MPI_STATUS_IGNORE);
  return error;
}

int exchange_natively(const Message& out, const Message& in, MPI_Status* status) {
  return with_int_count(out, [&](auto... sent) {
    return with_int_count(in, [&](auto... received) {
      return PMPI_Sendrecv(sent..., out.peer, out.tag, received..., in.peer, in.tag, in.comm,
                           status);
    });
  });
}

/// MPI_Sendrecv of a message that is ready to travel.
int exchange(const Outgoing& out, const Message& in, MPI_Status* status) {
  // Preferred, since MPICH 4.0 raises the errors of MPI_Wait on MPI_COMM_WORLD.
  if (may_block_in_mpi(in) && !out.synchronous) {
    return receive_with(in, status, [&](const Message& posted, MPI_Status* filled) {
      return exchange_natively(out.message, posted, filled);
    });
  }
  MPI_Request request = MPI_REQUEST_NULL;
  check_raised(ireceive(in, &request));
  const int sent = send_blocking(out);
  return sent != MPI_SUCCESS ? withdraw(request, sent) : wait_for(&request, status);
}

}  // namespace

int send(const Message& message) {
  Send sending(message, Send::Kind::blocking);
  const int result = send_blocking(sending.begin());
  sending.finish();
  // A rank that only sends must still release the announcements that MPI could not send at once.
  PendingMessages::poll_now_and_then();
  return result;
}

int isend(const Message& message, MPI_Request* request) {
  if (request == nullptr) return call_native(PMPI_Isend, message, request);
  Send sending(message, Send::Kind::nonblocking);
  Outgoing outgoing = sending.begin();
  if (outgoing.bytes) {
    *request = start_send(std::move(outgoing));
  } else {
    check_raised(call_native(PMPI_Isend, message, request));
  }
  sending.finish();
  return MPI_SUCCESS;
}

int receive(const Message& message, MPI_Status* status) {
  if (!may_block_in_mpi(message)) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_raised(ireceive(message, &request));
    return wait_for(&request, status);
  }
  return receive_with(message, status, [](const Message& posted, MPI_Status* filled) {
    return call_native(PMPI_Recv, posted, filled);
  });
}

int ireceive(const Message& message, MPI_Request* request) {
  if (request == nullptr) return call_native(PMPI_Irecv, message, request);
  const MessageLock lock;
  BegunReceive begun = begin_receive(message);
  *request = begun.pending->receive ? begun.add_to_new_request(message.comm) : begun.native;
  return MPI_SUCCESS;
}

std::optional<int> ireceive_matched(const Message& message, MPI_Message* handle,
                                    MPI_Request* request) {
  if (!process.frames_allowed || handle == nullptr || request == nullptr) return std::nullopt;
  std::optional<Matching::Matched> matched = Matching::redeem(handle);
  if (!matched) return std::nullopt;
  MessageState& comm = *matched->comm;
  std::shared_ptr receive = prepare_receive(message, matched->comm);
  if (receive) {
    *request = receive_held(std::move(matched->message), std::move(receive), message)
                   .add_to_new_request(comm.user().comm);
    return MPI_SUCCESS;
  }
  // The program may try again.
  *handle = Matching::keep(std::move(*matched));
  if (message.count < 0) return comm.error_handler()->raise(MPI_ERR_COUNT);
  return comm.error_handler()->raise(message.size() && message.buffer == nullptr ? MPI_ERR_BUFFER
                                                                                 : MPI_ERR_TYPE);
}

int send_receive(const Message& out, const Message& in, Buffers buffers, MPI_Status* status) {
  Send sending(out, Send::Kind::blocking);
  const int result = exchange(begin_exchange(sending, out, buffers), in, status);
  sending.finish();
  return result;
}

int isend_receive(const Message& out, const Message& in, Buffers buffers, MPI_Request* request) {
  if (request == nullptr) throw MpiError(MPI_ERR_ARG);
  Send sending(out, Send::Kind::nonblocking);
  Outgoing outgoing = begin_exchange(sending, out, buffers);
  SharedRequest both;
  try {
    // No poll may end the request between its two parts.
    const MessageLock lock;
    *request = begin_receive(in).add_to(both, in.comm);
    start_send(std::move(outgoing), both);
  } catch (const RaisedError& raised) {
    return both ? withdraw(*request, raised.code) : raised.code;
  }
  sending.finish();
  return MPI_SUCCESS;
}

void watch_persistent_send(const Message& message, Send::Kind kind, MPI_Request request) {
  if (message.peer == MPI_PROC_NULL || !Send::needs_attention(message)) return;
  const auto sending = std::make_shared<Send>(message, kind);
  RequestTable::add(request, {[sending](const auto& start_natively) {
                      Outgoing outgoing = sending->begin();
                      MPI_Request substitute = MPI_REQUEST_NULL;
                      if (outgoing.bytes) {
                        substitute = start_send(std::move(outgoing));
                      } else {
                        start_natively();
                      }
                      sending->finish();
                      return substitute;
                    }});
}

void watch_persistent_receive(const Message& message, MPI_Request request) {
  // However small it is, a held message may match it.
  const std::shared_ptr receive = prepare_receive(message);
  if (!receive) return;
  // Now, since the program may free the type and the communicator before it starts the request.
  const Message& posted = receive->to_post(message);
  std::shared_ptr<PersistentReceive> staged;
  if (message.size() >= shortest_frame) {
    staged = std::make_shared<PersistentReceive>();
    check_raised(call_native(PMPI_Recv_init, posted, &staged->native));
  }
  RequestTable::add(
      request, {[=](const auto& start_natively) -> MPI_Request {
        const MessageLock lock;
        if (auto held = Matching::take(*receive->comm(), message.peer, message.tag)) {
          return receive_held(std::move(*held), receive, message).add_to_new_request(message.comm);
        }
        if (!staged) {
          start_natively();
          return MPI_REQUEST_NULL;
        }
        check_raised(PMPI_Start(&staged->native));
        BegunReceive begun{staged->native};
        begun.pending->receive = receive;
        begun.pending->persistent = staged;
        return begun.add_to_new_request(message.comm);
      }});
}

}  // namespace venturi::p2p
