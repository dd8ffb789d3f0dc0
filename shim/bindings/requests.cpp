#include "shim/bindings/requests.h"

#include <algorithm>
#include <array>
#include <utility>

#include "shim/bindings/address.h"
#include "shim/bindings/entry.h"
#include "shim/requests/completion.h"

namespace venturi {
namespace {

using Effect = RequestCompletion::Effect;

std::atomic<bool> rebound = false;

bool has_nothing_to_complete() { return !is_recording() && RequestCompletion::is_needless(); }

/// Empty for arguments that MPI is about to refuse.
template <class Value>
std::span<Value> array_of(int count, Value* values) {
  return {values, values == nullptr ? 0 : std::size_t(std::max(count, 0))};
}

/// `call` gets the completion, and the requests to give to MPI. The forms that only ask have
/// constant ones, and so get a copy.
template <class Request, class Call>
int complete(int count, Request* requests, Call call) {
  return attend(Activity::wait, MPI_COMM_WORLD, [&] {
    const std::span given = array_of(count, requests);
    if constexpr (std::is_const_v<Request>) {
      std::vector<MPI_Request> copy(given.begin(), given.end());
      RequestCompletion completion(copy, Effect::asks);
      return call(completion, copy.empty() ? requests : copy.data());
    } else {
      RequestCompletion completion(given, Effect::completes);
      return call(completion, requests);
    }
  });
}

/// Whether a call has set this flag. MPI has complained if it is null.
bool is_set(const int* flag) { return flag != nullptr && *flag != 0; }

// Each entry point below is given the MPI's own function before its arguments.

int wait_one(decltype(&PMPI_Wait) native, MPI_Request* request, MPI_Status* status) {
  if (has_nothing_to_complete()) return native(request, status);
  return attend(Activity::wait, MPI_COMM_WORLD, [=] { return wait_for(request, status, native); });
}

int wait_any(decltype(&PMPI_Waitany) native, int count, MPI_Request* requests, int* index,
             MPI_Status* status) {
  const auto wait = [=] { return native(count, requests, index, status); };
  if (has_nothing_to_complete() || index == nullptr) return wait();
  return complete(count, requests, [&](RequestCompletion& completion, MPI_Request*) {
    const auto test = [=](int& done) {
      const int result = PMPI_Testany(count, requests, index, &done, status);
      // With no active request, MPICH 4.0 fills in the status only in MPI_Waitany.
      return result == MPI_SUCCESS && done != 0 && *index == MPI_UNDEFINED ? wait() : result;
    };
    const int result = completion.wait_for_any(test, wait);
    return completion.finish_one(result, *index, status);
  });
}

int wait_all(decltype(&PMPI_Waitall) native, int count, MPI_Request* requests,
             MPI_Status* statuses) {
  if (has_nothing_to_complete() || array_of(count, requests).empty()) {
    return native(count, requests, statuses);
  }
  return complete(count, requests, [&](RequestCompletion& completion, MPI_Request*) {
    return completion.wait_for_all(native, statuses);
  });
}

int wait_some(decltype(&PMPI_Waitsome) native, int count, MPI_Request* requests, int* ended,
              int* indices, MPI_Status* statuses) {
  const auto wait = [=] { return native(count, requests, ended, indices, statuses); };
  if (has_nothing_to_complete() || ended == nullptr) return wait();
  return complete(count, requests, [&](RequestCompletion& completion, MPI_Request*) {
    const auto test = [=](int& done) {
      const int result = PMPI_Testsome(count, requests, ended, indices, statuses);
      done = *ended;
      return result;
    };
    const int result = completion.wait_for_any(test, wait);
    return completion.finish_some(result, array_of(std::min(*ended, count), indices), statuses);
  });
}

int test_one(decltype(&PMPI_Test) native, MPI_Request* request, int* flag, MPI_Status* status) {
  if (has_nothing_to_complete()) return native(request, flag, status);
  return complete(1, request, [=](RequestCompletion& completion, MPI_Request* ours) {
    const int result = native(ours, flag, status);
    return completion.finish_one(result, is_set(flag) ? 0 : -1, status);
  });
}

int get_status(decltype(&PMPI_Request_get_status) native, MPI_Request request, int* flag,
               MPI_Status* status) {
  if (has_nothing_to_complete()) return native(request, flag, status);
  return complete(1, &std::as_const(request),
                  [=](RequestCompletion& completion, const MPI_Request* ours) {
                    const int result = native(*ours, flag, status);
                    return completion.finish_one(result, is_set(flag) ? 0 : -1, status);
                  });
}

template <class Request>
int test_any(int (*native)(int, Request*, int*, int*, MPI_Status*), int count, Request* requests,
             int* index, int* flag, MPI_Status* status) {
  if (has_nothing_to_complete() || index == nullptr)
    return native(count, requests, index, flag, status);
  return complete(count, requests, [=](RequestCompletion& completion, Request* ours) {
    const int result = native(count, ours, index, flag, status);
    return completion.finish_one(result, is_set(flag) ? *index : -1, status);
  });
}

template <class Request>
int test_all(int (*native)(int, Request*, int*, MPI_Status*), int count, Request* requests,
             int* flag, MPI_Status* statuses) {
  if (has_nothing_to_complete()) return native(count, requests, flag, statuses);
  return complete(count, requests, [=](RequestCompletion& completion, Request* ours) {
    const int result = native(count, ours, flag, statuses);
    return completion.finish_all(result, is_set(flag), statuses);
  });
}

template <class Request>
int test_some(int (*native)(int, Request*, int*, int*, MPI_Status*), int count, Request* requests,
              int* ended, int* indices, MPI_Status* statuses) {
  if (has_nothing_to_complete() || ended == nullptr)
    return native(count, requests, ended, indices, statuses);
  return complete(count, requests, [=](RequestCompletion& completion, Request* ours) {
    const int result = native(count, ours, ended, indices, statuses);
    return completion.finish_some(result, array_of(std::min(*ended, count), indices), statuses);
  });
}

template <auto ours>
int on_request(RequestTable::Native native, MPI_Request* request) {
  if (RequestCompletion::is_needless()) return native(request);
  return attend(MPI_COMM_WORLD, [=] { return ours(native, request); });
}

int start_all(decltype(&PMPI_Startall) native, int count, MPI_Request* requests) {
  if (RequestTable::empty()) return native(count, requests);
  return attend(MPI_COMM_WORLD, [=] {
    if (RequestTable::find(array_of(count, requests)).empty()) return native(count, requests);
    for (MPI_Request& request : array_of(count, requests)) {
      check_raised(RequestTable::start(PMPI_Start, &request));
    }
    return MPI_SUCCESS;
  });
}

/// An entry point as the loader calls it.
template <auto entry_point>
struct Wrapper;

template <class Native, class... Arguments, int (*entry_point)(Native, Arguments...)>
struct Wrapper<entry_point> {
  static int call(Native next, Arguments... arguments) {
    // The worker's own tests come this way too.
    const bool passes = rebound.load(std::memory_order_relaxed) || nonblocking::Worker::runs_here();
    return passes ? next(arguments...) : entry_point(next, arguments...);
  }
};

template <int>
struct RequestRow;

}  // namespace

// The loader exports these. Each row has MPI's name, the wrapper's, and the entry point.
#define VENTURI_WRAPPED_CALLS(ROW)                            \
  ROW("Wait", "wait", wait_one)                               \
  ROW("Waitany", "waitany", wait_any)                         \
  ROW("Waitall", "waitall", wait_all)                         \
  ROW("Waitsome", "waitsome", wait_some)                      \
  ROW("Test", "test", test_one)                               \
  ROW("Testany", "testany", test_any<MPI_Request>)            \
  ROW("Testall", "testall", test_all<MPI_Request>)            \
  ROW("Testsome", "testsome", test_some<MPI_Request>)         \
  ROW("Request_get_status", "request_get_status", get_status) \
  ROW("Start", "start", on_request<RequestTable::start>)      \
  ROW("Startall", "startall", start_all)                      \
  ROW("Request_free", "request_free", on_request<RequestTable::free>)

std::span<const Replacement> request_entry_points() {
#define ENTRY(name, ...) Entry<RequestRow<__COUNTER__>, &__VA_ARGS__>::named("MPI_" name)
#define VENTURI_ENTRY(name, wrapper, ...) ENTRY(name, __VA_ARGS__),
  static const std::array entries{
      VENTURI_WRAPPED_CALLS(VENTURI_ENTRY)  //
      ENTRY("Request_get_status_any", test_any<const MPI_Request>),
      ENTRY("Request_get_status_all", test_all<const MPI_Request>),
      ENTRY("Request_get_status_some", test_some<const MPI_Request>),
      ENTRY("Cancel", on_request<RequestTable::cancel>),
  };
#undef VENTURI_ENTRY
#undef ENTRY
  return entries;
}

void note_requests_rebound() { rebound = true; }

void* find_request_wrapper(std::string_view name) {
#define VENTURI_FIND(mpi_name, wrapper, ...) \
  if (name == "around_" wrapper) return address(Wrapper<&__VA_ARGS__>::call);
  VENTURI_WRAPPED_CALLS(VENTURI_FIND)
#undef VENTURI_FIND
  return nullptr;
}

#undef VENTURI_WRAPPED_CALLS

}  // namespace venturi
