#include "shim/requests/transfers.h"

#include "shim/requests/completion.h"
#include "shim/requests/freed_requests.h"

namespace venturi::p2p {
namespace {

/// Null for a receive that no frame can reach, or that native MPI will refuse.
std::shared_ptr<Operation> prepare_receive(const Message& message,
                                           std::shared_ptr<CommState> comm) {
  if (!comm) return nullptr;
  std::optional<UserBuffer> destination = message.data();
  if (!destination) return nullptr;
  auto operation = std::make_shared<Operation>();
  operation->comm = std::move(comm);
  operation->receive.emplace(std::move(*destination));
  return operation;
}

std::shared_ptr<Operation> prepare_receive(const Message& message) {
  if (!process.frames_allowed || message.peer == MPI_PROC_NULL) return nullptr;
  return prepare_receive(message, CommState::of(message.comm));
}

Receive& receive_of(Operation& operation) { return operation.receive.value(); }

void adopt(HeldMessage held, std::shared_ptr<Operation> operation, MPI_Request* request) {
  receive_of(*operation).expect(std::move(held.bytes));
  RequestTable::add(held.request, std::move(operation));
  *request = held.request;
}

std::shared_ptr<Operation> operation_for(PooledBuffer outgoing) {
  auto operation = std::make_shared<Operation>();
  operation->outgoing = std::move(outgoing);
  return operation;
}

/// Empty if native MPI will refuse the message.
PooledBuffer packed_copy(const Message& message) {
  const std::optional<UserBuffer> data = message.data();
  if (!data || message.peer == MPI_PROC_NULL) return {};
  PooledBuffer copy(data->size());
  if (data->size() > 0) data->read(0, copy.bytes());
  return copy;
}

Message carried_by(const PooledBuffer& outgoing, const Message& message) {
  return outgoing ? message.with_bytes(outgoing.bytes()) : message;
}

/// Through a blocking call of MPI's, which `call` makes. Only while `Matching::is_idle()`.
template <class Call>
int receive_with(const Message& message, MPI_Status* status, Call call) {
  std::optional<UserBuffer> destination = message.data();
  if (!destination) return call(message, status);
  Receive receiving(std::move(*destination));
  MPI_Status own{};
  if (status == MPI_STATUS_IGNORE) status = &own;
  const int result = call(receiving.to_post(message), status);
  if (result != MPI_SUCCESS && !has_class(result, MPI_ERR_TRUNCATE)) return result;
  check(receiving.finish(*status, result != MPI_SUCCESS));
  return result;
}

/// The receive of an exchange whose send has failed.
int withdraw(MPI_Request& request, int error) {
  PMPI_Cancel(&request);
  wait_for(request, MPI_STATUS_IGNORE);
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
int exchange(const Message& out, const Message& in, MPI_Status* status) {
  // Preferred, since MPICH 4.0 raises the errors of MPI_Wait on MPI_COMM_WORLD.
  if (Matching::is_idle()) {
    return receive_with(in, status, [&](const Message& posted, MPI_Status* filled) {
      return exchange_natively(out, posted, filled);
    });
  }
  MPI_Request request = MPI_REQUEST_NULL;
  check_raised(ireceive(in, &request));
  const int sent = call_native(PMPI_Send, out);
  return sent != MPI_SUCCESS ? withdraw(request, sent) : wait_for(request, status);
}

int start_send(Operation& operation, Send& send, MPI_Request* request) {
  operation.outgoing = send.encode();
  MPI_Request substitute = MPI_REQUEST_NULL;
  const int result =
      operation.outgoing
          ? call_native(PMPI_Isend, carried_by(operation.outgoing, send.message()), &substitute)
          : PMPI_Start(request);
  operation.substitute = substitute;
  send.finish();
  return result;
}

int start_receive(Operation& operation, MPI_Request* request) {
  const MatchingLock lock;
  auto held = Matching::take(*operation.comm, operation.source, operation.tag);
  if (!held) return PMPI_Start(request);
  receive_of(operation).expect(std::move(held->bytes));
  operation.substitute = held->request;
  return MPI_SUCCESS;
}

void add_persistent(MPI_Request request, std::shared_ptr<Operation> operation) {
  operation->persistent = true;
  operation->active = false;
  RequestTable::add(request, std::move(operation));
}

}  // namespace

int send(const Message& message) {
  Send sending(message);
  const PooledBuffer frame = sending.encode();
  const int result = call_native(PMPI_Send, carried_by(frame, message));
  sending.finish();
  return result;
}

int isend(const Message& message, MPI_Request* request) {
  Send sending(message);
  PooledBuffer frame = sending.encode();
  check_raised(call_native(PMPI_Isend, carried_by(frame, message), request));
  if (frame) {
    // Sends that are complete at once may all have the same handle.
    int done = 0;
    MPI_Status unused;
    PMPI_Request_get_status(*request, &done, &unused);
    if (done == 0) RequestTable::add(*request, operation_for(std::move(frame)));
  }
  sending.finish();
  return MPI_SUCCESS;
}

int send_init(const Message& message, MPI_Request* request) {
  check_raised(call_native(PMPI_Send_init, message, request));
  if (message.peer == MPI_PROC_NULL) return MPI_SUCCESS;
  auto operation = std::make_shared<Operation>();
  operation->send.emplace(message);
  add_persistent(*request, std::move(operation));
  return MPI_SUCCESS;
}

int receive(const Message& message, MPI_Status* status) {
  if (!process.frames_allowed) return call_native(PMPI_Recv, message, status);
  if (!Matching::is_idle()) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_raised(ireceive(message, &request));
    return wait_for(request, status);
  }
  return receive_with(message, status, [](const Message& posted, MPI_Status* filled) {
    return call_native(PMPI_Recv, posted, filled);
  });
}

int ireceive(const Message& message, MPI_Request* request) {
  if (!process.frames_allowed || request == nullptr) {
    return call_native(PMPI_Irecv, message, request);
  }
  std::shared_ptr operation = message.size() >= shortest_frame ? prepare_receive(message) : nullptr;
  const MatchingLock lock;
  if (auto held = Matching::take(message)) {
    adopt(std::move(*held), operation ? std::move(operation) : prepare_receive(message), request);
    return MPI_SUCCESS;
  }
  if (!operation) return call_native(PMPI_Irecv, message, request);
  check_raised(call_native(PMPI_Irecv, receive_of(*operation).to_post(message), request));
  RequestTable::add(*request, std::move(operation));
  return MPI_SUCCESS;
}

int receive_init(const Message& message, MPI_Request* request) {
  // However small it is, a held message may match it.
  std::shared_ptr operation = prepare_receive(message);
  if (!operation) return call_native(PMPI_Recv_init, message, request);
  check_raised(call_native(PMPI_Recv_init, receive_of(*operation).to_post(message), request));
  operation->source = message.peer;
  operation->tag = message.tag;
  add_persistent(*request, std::move(operation));
  return MPI_SUCCESS;
}

std::optional<int> ireceive_matched(const Message& message, MPI_Message* handle,
                                    MPI_Request* request) {
  if (!process.frames_allowed || handle == nullptr || request == nullptr) {
    return std::nullopt;
  }
  auto matched = Matching::redeem(handle);
  if (!matched) return std::nullopt;
  std::shared_ptr operation = prepare_receive(message, matched->comm);
  if (!operation) {
    FreedRequests::add(matched->message.request, operation_for(std::move(matched->message.bytes)));
    if (message.count < 0) return matched->comm->raise(MPI_ERR_COUNT);
    return matched->comm->raise(message.size() && message.buffer == nullptr ? MPI_ERR_BUFFER
                                                                            : MPI_ERR_TYPE);
  }
  adopt(std::move(matched->message), std::move(operation), request);
  return MPI_SUCCESS;
}

int send_receive(const Message& out, const Message& in, MPI_Status* status) {
  Send sending(out);
  PooledBuffer outgoing = sending.encode();
  if (!outgoing && out.buffer == in.buffer) outgoing = packed_copy(out);
  const int result = exchange(carried_by(outgoing, out), in, status);
  sending.finish();
  return result;
}

// One request cannot stand for two, so the user gets the receive's, and the send runs from a copy.
int isend_receive(const Message& out, const Message& in, MPI_Request* request) {
  Send sending(out);
  PooledBuffer outgoing = sending.encode();
  if (!outgoing) outgoing = packed_copy(out);
  const std::shared_ptr operation = operation_for(std::move(outgoing));
  operation->detached = true;
  check_raised(ireceive(in, request));
  MPI_Request sent = MPI_REQUEST_NULL;
  const int result = call_native(PMPI_Isend, carried_by(operation->outgoing, out), &sent);
  if (result != MPI_SUCCESS) return withdraw(*request, result);
  FreedRequests::add(sent, operation);
  sending.finish();
  return MPI_SUCCESS;
}

int start(MPI_Request* request) {
  const std::shared_ptr operation = request != nullptr ? RequestTable::find(*request) : nullptr;
  if (!operation || !operation->persistent || operation->active) return PMPI_Start(request);
  const MPI_Request before = *request;
  const int result = operation->send ? start_send(*operation, *operation->send, request)
                                     : start_receive(*operation, request);
  operation->active = result == MPI_SUCCESS;
  // Open MPI may replace the request.
  if (*request != before) {
    RequestTable::remove(before, *operation);
    RequestTable::add(*request, operation);
  }
  return result;
}

int cancel(MPI_Request* request) {
  const std::shared_ptr operation = request != nullptr ? RequestTable::find(*request) : nullptr;
  MPI_Request substitute = operation ? operation->substitute.load() : MPI_REQUEST_NULL;
  return PMPI_Cancel(substitute != MPI_REQUEST_NULL ? &substitute : request);
}

}  // namespace venturi::p2p
