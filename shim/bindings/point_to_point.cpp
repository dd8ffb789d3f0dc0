#include "shim/bindings/point_to_point.h"

#include "shim/bindings/entry.h"
#include "shim/requests/completion.h"
#include "shim/sends/transfers.h"

namespace venturi::p2p {
namespace {

/// For a call that may tell the program that earlier messages have arrived.
int then_poll(int result) {
  PendingMessages::poll();
  return result;
}

// Each entry point below is given the MPI's own function before its arguments.

/// `Request` is `MPI_Request*` in the forms that do not block, and absent in the others.
template <class Count, class... Request>
struct Sending {
  using Native = int (*)(const void*, Count, MPI_Datatype, int, int, MPI_Comm, Request...);

  template <auto ours>
  static int standard(Native native, const void* buffer, Count count, MPI_Datatype type, int peer,
                      int tag, MPI_Comm comm, Request... request) {
    if (!Send::needs_attention({buffer, count, type})) {
      return native(buffer, count, type, peer, tag, comm, request...);
    }
    return attend(comm, [=] { return ours({buffer, count, type, peer, tag, comm}, request...); });
  }

  static int other(Native native, const void* buffer, Count count, MPI_Datatype type, int peer,
                   int tag, MPI_Comm comm, Request... request) {
    const auto call_native = [=] {
      const int result = native(buffer, count, type, peer, tag, comm, request...);
      return sizeof...(Request) == 0 ? then_poll(result) : result;
    };
    if (!Send::needs_attention({buffer, count, type})) return call_native();
    return attend(comm, [=] {
      Send sending({buffer, count, type, peer, tag, comm}, Send::Kind::other);
      sending.begin();
      const int result = call_native();
      sending.finish();
      return result;
    });
  }
};

template <class Count, Send::Kind kind>
int persistent_send(typename Sending<Count, MPI_Request*>::Native native, const void* buffer,
                    Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                    MPI_Request* request) {
  return attend(comm, [=] {
    check_raised(native(buffer, count, type, peer, tag, comm, request));
    watch_persistent_send({buffer, count, type, peer, tag, comm}, kind, *request);
    return MPI_SUCCESS;
  });
}

template <class Count, auto ours, class... Request>
constexpr auto& standard_send = Sending<Count, Request...>::template standard<ours>;

template <class Count, class... Request>
constexpr auto& other_send = Sending<Count, Request...>::other;

template <class Count, auto ours, class Result>
int any_receive(int (*native)(void*, Count, MPI_Datatype, int, int, MPI_Comm, Result*),
                void* buffer, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                Result* result) {
  const bool must_poll = std::is_same_v<Result, MPI_Status> && !PendingMessages::empty();
  if (!is_recording() && !must_poll && !receive_needs_attention({buffer, count, type})) {
    return native(buffer, count, type, peer, tag, comm, result);
  }
  return attend(Activity::receive, comm, [=] {
    return ours({buffer, count, type, peer, tag, comm}, result);
  });
}

template <class Count>
int persistent_receive(int (*native)(void*, Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*),
                       void* buffer, Count count, MPI_Datatype type, int peer, int tag,
                       MPI_Comm comm, MPI_Request* request) {
  return attend(comm, [=] {
    check_raised(native(buffer, count, type, peer, tag, comm, request));
    watch_persistent_receive({buffer, count, type, peer, tag, comm}, *request);
    return MPI_SUCCESS;
  });
}

template <class Count>
int matched_receive(int (*native)(void*, Count, MPI_Datatype, MPI_Message*, MPI_Status*),
                    void* buffer, Count count, MPI_Datatype type, MPI_Message* handle,
                    MPI_Status* status) {
  return attend(Activity::receive, MPI_COMM_WORLD, [=] {
    MPI_Request request = MPI_REQUEST_NULL;
    const std::optional<int> result = ireceive_matched({buffer, count, type}, handle, &request);
    if (!result) return then_poll(native(buffer, count, type, handle, status));
    return *result != MPI_SUCCESS ? *result : wait_for(&request, status);
  });
}

template <class Count>
int matched_ireceive(int (*native)(void*, Count, MPI_Datatype, MPI_Message*, MPI_Request*),
                     void* buffer, Count count, MPI_Datatype type, MPI_Message* handle,
                     MPI_Request* request) {
  return attend(Activity::receive, MPI_COMM_WORLD, [=] {
    const std::optional<int> result = ireceive_matched({buffer, count, type}, handle, request);
    return result ? *result : native(buffer, count, type, handle, request);
  });
}

template <auto ours, Buffers buffers, class Result, class Native>
int exchange(const Message& out, const Message& in, Result* result, Native native) {
  if (PendingMessages::empty() && !Send::needs_attention(out) && !receive_needs_attention(in))
    return native();
  return attend(out.comm, [&] { return ours(out, in, buffers, result); });
}

template <class Count, auto ours, class Result>
int exchange_apart(int (*native)(const void*, Count, MPI_Datatype, int, int, void*, Count,
                                 MPI_Datatype, int, int, MPI_Comm, Result*),
                   const void* sent, Count send_count, MPI_Datatype send_type, int destination,
                   int send_tag, void* received, Count receive_count, MPI_Datatype receive_type,
                   int source, int receive_tag, MPI_Comm comm, Result* result) {
  return exchange<ours, Buffers::apart>(
      {sent, send_count, send_type, destination, send_tag, comm},
      {received, receive_count, receive_type, source, receive_tag, comm}, result, [&] {
        return native(sent, send_count, send_type, destination, send_tag, received, receive_count,
                      receive_type, source, receive_tag, comm, result);
      });
}

template <class Count, auto ours, class Result>
int exchange_in_place(int (*native)(void*, Count, MPI_Datatype, int, int, int, int, MPI_Comm,
                                    Result*),
                      void* buffer, Count count, MPI_Datatype type, int destination, int send_tag,
                      int source, int receive_tag, MPI_Comm comm, Result* result) {
  return exchange<ours, Buffers::same>({buffer, count, type, destination, send_tag, comm},
                                       {buffer, count, type, source, receive_tag, comm}, result,
                                       [&] {
                                         return native(buffer, count, type, destination, send_tag,
                                                       source, receive_tag, comm, result);
                                       });
}

/// Without `has_outputs`, a pointer is null that native MPI is to complain of.
template <class Native>
int any_probe(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status,
              bool has_outputs, Native native) {
  return attend(Activity::probe, wanted.comm, [&] {
    const bool valid = has_outputs && (status != nullptr || status == MPI_STATUS_IGNORE);
    const std::shared_ptr comm =
        valid ? MessageState::if_framed(wanted.comm, wanted.peer) : nullptr;
    const int result =
        comm ? Matching::probe(comm, wanted.peer, wanted.tag, flag, handle, status) : native();
    if (flag == nullptr || *flag != 0) return then_poll(result);
    PendingMessages::poll_now_and_then();
    return result;
  });
}

int probe(decltype(&PMPI_Probe) native, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  return any_probe({.peer = source, .tag = tag, .comm = comm}, nullptr, nullptr, status, true,
                   [&] { return native(source, tag, comm, status); });
}

int iprobe(decltype(&PMPI_Iprobe) native, int source, int tag, MPI_Comm comm, int* flag,
           MPI_Status* status) {
  return any_probe({.peer = source, .tag = tag, .comm = comm}, flag, nullptr, status,
                   flag != nullptr, [&] { return native(source, tag, comm, flag, status); });
}

int mprobe(decltype(&PMPI_Mprobe) native, int source, int tag, MPI_Comm comm, MPI_Message* handle,
           MPI_Status* status) {
  return any_probe({.peer = source, .tag = tag, .comm = comm}, nullptr, handle, status,
                   handle != nullptr, [&] { return native(source, tag, comm, handle, status); });
}

int improbe(decltype(&PMPI_Improbe) native, int source, int tag, MPI_Comm comm, int* flag,
            MPI_Message* handle, MPI_Status* status) {
  return any_probe({.peer = source, .tag = tag, .comm = comm}, flag, handle, status,
                   flag != nullptr && handle != nullptr,
                   [&] { return native(source, tag, comm, flag, handle, status); });
}

template <int>
struct Row;

}  // namespace

#define ENTRY(name, ...) Entry<Row<__COUNTER__>, &__VA_ARGS__>::named("MPI_" name)
#define BOTH_COUNTS(name, function, ...)                 \
  ENTRY(name, function<int __VA_OPT__(, ) __VA_ARGS__>), \
      ENTRY(name "_c", function<MPI_Count __VA_OPT__(, ) __VA_ARGS__>)

std::span<const Replacement> entry_points() {
  static const std::array entries{
      BOTH_COUNTS("Send", standard_send, send),
      BOTH_COUNTS("Isend", standard_send, isend, MPI_Request*),
      BOTH_COUNTS("Send_init", persistent_send, Send::Kind::nonblocking),
      BOTH_COUNTS("Ssend_init", persistent_send, Send::Kind::other),
      BOTH_COUNTS("Bsend_init", persistent_send, Send::Kind::other),
      BOTH_COUNTS("Rsend_init", persistent_send, Send::Kind::other),
      BOTH_COUNTS("Ssend", other_send),
      BOTH_COUNTS("Bsend", other_send),
      BOTH_COUNTS("Rsend", other_send),
      BOTH_COUNTS("Issend", other_send, MPI_Request*),
      BOTH_COUNTS("Ibsend", other_send, MPI_Request*),
      BOTH_COUNTS("Irsend", other_send, MPI_Request*),
      BOTH_COUNTS("Recv", any_receive, receive, MPI_Status),
      BOTH_COUNTS("Irecv", any_receive, ireceive, MPI_Request),
      BOTH_COUNTS("Recv_init", persistent_receive),
      BOTH_COUNTS("Mrecv", matched_receive),
      BOTH_COUNTS("Imrecv", matched_ireceive),
      BOTH_COUNTS("Sendrecv", exchange_apart, send_receive, MPI_Status),
      BOTH_COUNTS("Isendrecv", exchange_apart, isend_receive, MPI_Request),
      BOTH_COUNTS("Sendrecv_replace", exchange_in_place, send_receive, MPI_Status),
      BOTH_COUNTS("Isendrecv_replace", exchange_in_place, isend_receive, MPI_Request),
      ENTRY("Probe", probe),
      ENTRY("Iprobe", iprobe),
      ENTRY("Mprobe", mprobe),
      ENTRY("Improbe", improbe),
  };
  return entries;
}

#undef BOTH_COUNTS
#undef ENTRY

}  // namespace venturi::p2p
