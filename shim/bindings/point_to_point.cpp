#include "shim/bindings/point_to_point.h"

#include <new>

#include "shim/bindings/timed_calls.h"
#include "shim/requests/completion.h"
#include "shim/requests/freed_requests.h"
#include "shim/requests/transfers.h"

namespace venturi::p2p {
namespace {

using Clock = Recorder::Clock;
using Effect = Completion::Effect;

/// Whether a call that involves no frame has nothing else to do.
bool is_quiet() {
  return !process.recording.load(std::memory_order_relaxed) && FreedRequests::empty();
}

/// Runs `call`, and raises on `comm` what it throws.
template <class Call>
[[gnu::noinline]] int attend(MPI_Comm comm, Call call) {
  int error = MPI_SUCCESS;
  try {
    const int result = call();
    // What this call has learnt may tell the program that a freed receive is over.
    FreedRequests::poll();
    return result;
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
  return attend(comm, [&] {
    if (!process.recording) return call();
    const Clock::time_point start = Clock::now();
    const int result = call();
    record_time(activity, start);
    return result;
  });
}

/// A send that goes to `native` as it is.
template <class Native>
int count_send(const Message& message, Send::Kind kind, Native native) {
  if (is_quiet()) return native();
  return attend(message.comm, [&] {
    if (!process.recording) return native();
    Send sending(message, kind);
    sending.encode();
    const int result = native();
    sending.finish();
    return result;
  });
}

// Each entry point below is given the MPI's own function before its arguments.

/// `Request` is `MPI_Request*` in the forms that do not block, and absent in the others.
template <class Count, class... Request>
struct Sending {
  using Native = int (*)(const void*, Count, MPI_Datatype, int, int, MPI_Comm, Request...);

  template <auto ours>
  static int standard(Native native, const void* buffer, Count count, MPI_Datatype type, int peer,
                      int tag, MPI_Comm comm, Request... request) {
    if (FreedRequests::empty() && !Send::needs_attention({buffer, count, type})) {
      return native(buffer, count, type, peer, tag, comm, request...);
    }
    return attend(comm, [=] { return ours({buffer, count, type, peer, tag, comm}, request...); });
  }

  static int other(Native native, const void* buffer, Count count, MPI_Datatype type, int peer,
                   int tag, MPI_Comm comm, Request... request) {
    return count_send({buffer, count, type, peer, tag, comm}, Send::Kind::other,
                      [=] { return native(buffer, count, type, peer, tag, comm, request...); });
  }
};

template <class Count, auto ours, class... Request>
constexpr auto& standard_send = Sending<Count, Request...>::template standard<ours>;

template <class Count, class... Request>
constexpr auto& other_send = Sending<Count, Request...>::other;

template <class Count, auto ours, class Result>
int any_receive(int (*native)(void*, Count, MPI_Datatype, int, int, MPI_Comm, Result*),
                void* buffer, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                Result* result) {
  if (is_quiet() && !receive_needs_attention({buffer, count, type})) {
    return native(buffer, count, type, peer, tag, comm, result);
  }
  return attend(Activity::receive, comm, [=] {
    return ours({buffer, count, type, peer, tag, comm}, result);
  });
}

template <class Count>
int persistent_receive(int (*)(void*, Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*),
                       void* buffer, Count count, MPI_Datatype type, int peer, int tag,
                       MPI_Comm comm, MPI_Request* request) {
  return attend(comm, [=] {
    return receive_init({buffer, count, type, peer, tag, comm}, request);
  });
}

template <class Count>
int matched_receive(int (*native)(void*, Count, MPI_Datatype, MPI_Message*, MPI_Status*),
                    void* buffer, Count count, MPI_Datatype type, MPI_Message* handle,
                    MPI_Status* status) {
  return attend(Activity::receive, MPI_COMM_WORLD, [=] {
    MPI_Request request = MPI_REQUEST_NULL;
    const std::optional<int> result = ireceive_matched({buffer, count, type}, handle, &request);
    if (!result) return native(buffer, count, type, handle, status);
    return *result != MPI_SUCCESS ? *result : wait_for(request, status);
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
  const bool may_encode = out.size() >= process.smallest_encoded.load();
  if (!may_encode && !receive_needs_attention(in)) {
    return count_send(out, Send::Kind::standard, native);
  }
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
    if (!process.frames_allowed || wanted.peer == MPI_PROC_NULL || !valid) return native();
    return Matching::probe(wanted, flag, handle, status);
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

bool has_nothing_to_complete() { return is_quiet() && RequestTable::empty(); }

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

// `Flag` is `int*` in the forms that do not wait, and absent in the others.

const int* flag_of() { return nullptr; }
const int* flag_of(const int* flag) { return flag; }

constexpr int only_index = 0;

template <class... Flag>
struct Completing {
  static int one(int (*native)(MPI_Request*, Flag..., MPI_Status*), MPI_Request* request,
                 Flag... flag, MPI_Status* status) {
    if (has_nothing_to_complete()) return native(request, flag..., status);
    return complete(1, request, [=](Completion& completion, MPI_Request* ours) {
      return completion.finish_one(native(ours, flag..., completion.status(status)),
                                   flag_of(flag...), &only_index);
    });
  }

  template <class Request>
  static int any(int (*native)(int, Request*, int*, Flag..., MPI_Status*), int count,
                 Request* requests, int* index, Flag... flag, MPI_Status* status) {
    if (has_nothing_to_complete()) return native(count, requests, index, flag..., status);
    return complete(count, requests, [=](Completion& completion, Request* ours) {
      return completion.finish_one(native(count, ours, index, flag..., completion.status(status)),
                                   flag_of(flag...), index);
    });
  }

  template <class Request>
  static int all(int (*native)(int, Request*, Flag..., MPI_Status*), int count, Request* requests,
                 Flag... flag, MPI_Status* statuses) {
    if (has_nothing_to_complete()) return native(count, requests, flag..., statuses);
    return complete(count, requests, [=](Completion& completion, Request* ours) {
      return completion.finish_all(native(count, ours, flag..., completion.statuses(statuses)),
                                   flag_of(flag...));
    });
  }
};

using Waiting = Completing<>;
using Testing = Completing<int*>;

template <class Request>
int complete_some(int (*native)(int, Request*, int*, int*, MPI_Status*), int count,
                  Request* requests, int* done, int* indices, MPI_Status* statuses) {
  if (has_nothing_to_complete()) return native(count, requests, done, indices, statuses);
  return complete(count, requests, [=](Completion& completion, Request* ours) {
    return completion.finish_some(native(count, ours, done, indices, completion.statuses(statuses)),
                                  done, indices);
  });
}

int get_status(decltype(&PMPI_Request_get_status) native, MPI_Request request, int* flag,
               MPI_Status* status) {
  if (has_nothing_to_complete()) return native(request, flag, status);
  return complete(1, &std::as_const(request), [=](Completion& completion, const MPI_Request* ours) {
    return completion.finish_one(native(*ours, flag, completion.status(status)), flag, &only_index);
  });
}

template <auto ours>
int on_request(int (*native)(MPI_Request*), MPI_Request* request) {
  if (RequestTable::empty()) return native(request);
  return attend(MPI_COMM_WORLD, [=] { return ours(request); });
}

int start_all(decltype(&PMPI_Startall) native, int count, MPI_Request* requests) {
  if (RequestTable::empty() || count <= 0 || requests == nullptr) return native(count, requests);
  return attend(MPI_COMM_WORLD, [=] {
    for (MPI_Request& request : std::span(requests, count)) check_raised(start(&request));
    return MPI_SUCCESS;
  });
}

/// Programs learn from a barrier that a receive is over whose request they have freed.
int barrier(decltype(&PMPI_Barrier) native, MPI_Comm comm) {
  return is_quiet() ? native(comm) : attend(Activity::barrier, comm, [=] { return native(comm); });
}

/// `row` tells apart the names that share an implementation, as each has its own original.
template <int row, auto implementation>
struct Entry;

template <int row, class Native, class... Arguments, int (*implementation)(Native, Arguments...)>
struct Entry<row, implementation> {
  static Replacement named(std::string_view name) {
    return {name, reinterpret_cast<void*>(&call), &original};
  }

 private:
  static int call(Arguments... arguments) {
    return implementation(reinterpret_cast<Native>(original), arguments...);
  }

  static inline void* original;
};

}  // namespace

#define ENTRY(name, ...) Entry<__LINE__, &__VA_ARGS__>::named(name)
#define BOTH_COUNTS(name, function, ...)                 \
  ENTRY(name, function<int __VA_OPT__(, ) __VA_ARGS__>), \
      ENTRY(name "_c", function<MPI_Count __VA_OPT__(, ) __VA_ARGS__>)

std::span<const Replacement> entry_points() {
  static const std::array entries{
      BOTH_COUNTS("Send", standard_send, send),
      BOTH_COUNTS("Isend", standard_send, isend, MPI_Request*),
      BOTH_COUNTS("Send_init", standard_send, send_init, MPI_Request*),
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
      ENTRY("Wait", Waiting::one),
      ENTRY("Waitany", Waiting::any<MPI_Request>),
      ENTRY("Waitall", Waiting::all<MPI_Request>),
      ENTRY("Waitsome", complete_some<MPI_Request>),
      ENTRY("Test", Testing::one),
      ENTRY("Testany", Testing::any<MPI_Request>),
      ENTRY("Testall", Testing::all<MPI_Request>),
      ENTRY("Testsome", complete_some<MPI_Request>),
      ENTRY("Request_get_status", get_status),
      ENTRY("Request_get_status_any", Testing::any<const MPI_Request>),
      ENTRY("Request_get_status_all", Testing::all<const MPI_Request>),
      ENTRY("Request_get_status_some", complete_some<const MPI_Request>),
      ENTRY("Start", on_request<start>),
      ENTRY("Startall", start_all),
      ENTRY("Cancel", on_request<cancel>),
      ENTRY("Request_free", on_request<free_request>),
      ENTRY("Barrier", barrier),
  };
  return entries;
}

}  // namespace venturi::p2p
