#include "shim/bindings/point_to_point.h"

#include <new>

#include "shim/bindings/entry.h"
#include "shim/requests/completion.h"
#include "shim/sends/transfers.h"

namespace venturi::p2p {
namespace {

using Effect = Completion::Effect;

bool is_recording() { return process.recording.load(std::memory_order_relaxed); }

/// Runs `call`, and raises on `comm` what it throws.
template <class Call>
[[gnu::noinline]] int attend(MPI_Comm comm, Call call) {
  int error = MPI_SUCCESS;
  try {
    return call();
  } catch (const RaisedError& raised) {
    return raised.code;
  } catch (const MpiError& failure) {
    error = failure.code;
  } catch (const std::bad_alloc&) {
    error = MPI_ERR_NO_MEM;
  }
  PMPI_Comm_call_errhandler(comm, error);
  return error;
}

/// Also counts its time. A send has a row of its own.
template <class Call>
int attend(Activity activity, MPI_Comm comm, Call call) {
  return attend(comm, [&] { return timed(activity, call); });
}

/// For a call that may tell the program that earlier messages have arrived.
int then_poll(int result) {
  Pending::poll();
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
  const bool must_poll = std::is_same_v<Result, MPI_Status> && !Pending::empty();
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

template <auto ours, class Result, class Native>
int exchange(const Message& out, const Message& in, Result* result, Native native) {
  if (Pending::empty() && !Send::needs_attention(out) && !receive_needs_attention(in))
    return native();
  return attend(out.comm, [&] { return ours(out, in, result); });
}

template <class Count, auto ours, class Result>
int exchange_apart(int (*native)(const void*, Count, MPI_Datatype, int, int, void*, Count,
                                 MPI_Datatype, int, int, MPI_Comm, Result*),
                   const void* sent, Count send_count, MPI_Datatype send_type, int destination,
                   int send_tag, void* received, Count receive_count, MPI_Datatype receive_type,
                   int source, int receive_tag, MPI_Comm comm, Result* result) {
  return exchange<ours>(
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
  return exchange<ours>({buffer, count, type, destination, send_tag, comm},
                        {buffer, count, type, source, receive_tag, comm}, result, [&] {
                          return native(buffer, count, type, destination, send_tag, source,
                                        receive_tag, comm, result);
                        });
}

/// Without `has_outputs`, a pointer is null that native MPI is to complain of.
template <class Native>
int any_probe(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status,
              bool has_outputs, Native native) {
  return attend(Activity::probe, wanted.comm, [&] {
    const bool valid = has_outputs && (status != nullptr || status == MPI_STATUS_IGNORE);
    const std::shared_ptr comm = valid ? CommState::if_framed(wanted.comm, wanted.peer) : nullptr;
    const int result =
        comm ? Matching::probe(comm, wanted.peer, wanted.tag, flag, handle, status) : native();
    if (flag == nullptr || *flag != 0) return then_poll(result);
    Pending::poll_now_and_then();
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

bool has_nothing_to_complete() { return !is_recording() && Completion::is_needless(); }

/// `call` gets the Completion, and the requests to give to MPI. The forms that only ask have
/// constant ones, and so get a copy.
template <class Request, class Call>
int complete(int count, Request* requests, Call call) {
  return attend(Activity::wait, MPI_COMM_WORLD, [&] {
    const std::span given(requests, requests != nullptr ? std::max(count, 0) : 0);
    if constexpr (std::is_const_v<Request>) {
      std::vector<MPI_Request> copy(given.begin(), given.end());
      Completion completion(copy, Effect::asks);
      return call(completion, copy.empty() ? requests : copy.data());
    } else {
      Completion completion(given, Effect::completes);
      return call(completion, requests);
    }
  });
}

/// Whether a call has set this flag or count. MPI has complained if it is null.
bool is_set(const int* output) { return output != nullptr && *output != 0; }

int wait_one(decltype(&PMPI_Wait) native, MPI_Request* request, MPI_Status* status) {
  if (has_nothing_to_complete()) return native(request, status);
  return attend(Activity::wait, MPI_COMM_WORLD, [=] { return wait_for(request, status); });
}

int wait_any(decltype(&PMPI_Waitany) native, int count, MPI_Request* requests, int* index,
             MPI_Status* status) {
  const auto wait = [=] { return native(count, requests, index, status); };
  if (has_nothing_to_complete()) return wait();
  return complete(count, requests, [&](Completion& completion, MPI_Request*) {
    const auto test = [=](int& done) {
      return PMPI_Testany(count, requests, index, &done, status);
    };
    return completion.finish_one(completion.wait(test, wait), true, status);
  });
}

int wait_all(decltype(&PMPI_Waitall) native, int count, MPI_Request* requests,
             MPI_Status* statuses) {
  const auto wait = [=] { return native(count, requests, statuses); };
  if (has_nothing_to_complete()) return wait();
  return complete(count, requests, [&](Completion& completion, MPI_Request*) {
    const auto test = [=](int& done) { return PMPI_Testall(count, requests, &done, statuses); };
    return completion.finish_several(completion.wait(test, wait), true, statuses, count);
  });
}

int wait_some(decltype(&PMPI_Waitsome) native, int count, MPI_Request* requests, int* ended,
              int* indices, MPI_Status* statuses) {
  const auto wait = [=] { return native(count, requests, ended, indices, statuses); };
  if (has_nothing_to_complete() || ended == nullptr) return wait();
  return complete(count, requests, [&](Completion& completion, MPI_Request*) {
    const auto test = [=](int& done) {
      const int result = PMPI_Testsome(count, requests, ended, indices, statuses);
      done = *ended;
      return result;
    };
    const int result = completion.wait(test, wait);
    return completion.finish_several(result, true, statuses, *ended);
  });
}

int test_one(decltype(&PMPI_Test) native, MPI_Request* request, int* flag, MPI_Status* status) {
  if (has_nothing_to_complete()) return native(request, flag, status);
  return complete(1, request, [=](Completion& completion, MPI_Request* ours) {
    const int result = native(ours, flag, status);
    return completion.finish_one(result, is_set(flag), status);
  });
}

int get_status(decltype(&PMPI_Request_get_status) native, MPI_Request request, int* flag,
               MPI_Status* status) {
  if (has_nothing_to_complete()) return native(request, flag, status);
  return complete(1, &std::as_const(request), [=](Completion& completion, const MPI_Request* ours) {
    const int result = native(*ours, flag, status);
    return completion.finish_one(result, is_set(flag), status);
  });
}

template <class Request>
int test_any(int (*native)(int, Request*, int*, int*, MPI_Status*), int count, Request* requests,
             int* index, int* flag, MPI_Status* status) {
  if (has_nothing_to_complete()) return native(count, requests, index, flag, status);
  return complete(count, requests, [=](Completion& completion, Request* ours) {
    const int result = native(count, ours, index, flag, status);
    return completion.finish_one(result, is_set(flag), status);
  });
}

template <class Request>
int test_all(int (*native)(int, Request*, int*, MPI_Status*), int count, Request* requests,
             int* flag, MPI_Status* statuses) {
  if (has_nothing_to_complete()) return native(count, requests, flag, statuses);
  return complete(count, requests, [=](Completion& completion, Request* ours) {
    const int result = native(count, ours, flag, statuses);
    return completion.finish_several(result, result != MPI_SUCCESS || is_set(flag), statuses,
                                     count);
  });
}

template <class Request>
int test_some(int (*native)(int, Request*, int*, int*, MPI_Status*), int count, Request* requests,
              int* ended, int* indices, MPI_Status* statuses) {
  if (has_nothing_to_complete() || ended == nullptr)
    return native(count, requests, ended, indices, statuses);
  return complete(count, requests, [=](Completion& completion, Request* ours) {
    const int result = native(count, ours, ended, indices, statuses);
    return completion.finish_several(result, *ended != 0, statuses, *ended);
  });
}

template <auto ours>
int on_request(int (*native)(MPI_Request*), MPI_Request* request) {
  if (Completion::is_needless()) return native(request);
  return attend(MPI_COMM_WORLD, [=] { return ours(request); });
}

int start_all(decltype(&PMPI_Startall) native, int count, MPI_Request* requests) {
  if (PersistentRequests::empty() || count <= 0 || requests == nullptr)
    return native(count, requests);
  return attend(MPI_COMM_WORLD, [=] {
    for (MPI_Request& request : std::span(requests, count))
      check_raised(PersistentRequests::start(&request));
    return MPI_SUCCESS;
  });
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
      ENTRY("Wait", wait_one),
      ENTRY("Waitany", wait_any),
      ENTRY("Waitall", wait_all),
      ENTRY("Waitsome", wait_some),
      ENTRY("Test", test_one),
      ENTRY("Testany", test_any<MPI_Request>),
      ENTRY("Testall", test_all<MPI_Request>),
      ENTRY("Testsome", test_some<MPI_Request>),
      ENTRY("Request_get_status", get_status),
      ENTRY("Request_get_status_any", test_any<const MPI_Request>),
      ENTRY("Request_get_status_all", test_all<const MPI_Request>),
      ENTRY("Request_get_status_some", test_some<const MPI_Request>),
      ENTRY("Start", on_request<PersistentRequests::start>),
      ENTRY("Startall", start_all),
      ENTRY("Cancel", on_request<PersistentRequests::cancel>),
      ENTRY("Request_free", on_request<PersistentRequests::free>),
  };
  return entries;
}

#undef BOTH_COUNTS
#undef ENTRY

}  // namespace venturi::p2p
