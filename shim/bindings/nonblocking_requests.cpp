#include "shim/bindings/nonblocking_requests.h"

#include <algorithm>
#include <thread>

#include "shim/bindings/address.h"
#include "shim/log.h"
#include "shim/requests/nonblocking/completion.h"
#include "shim/progress/service.h"

namespace venturi {
namespace {

using nonblocking::Completion;
using nonblocking::Service;
using nonblocking::Worker;

/// Empty for arguments that MPI is about to refuse.
template <class Value>
std::span<Value> array_of(int count, Value* values) {
  return {values, values == nullptr ? 0 : std::size_t(std::max(count, 0))};
}

/// Null on the worker, whose own tests come this way too.
Service* service_for_program() {
  Service* const service = Service::running();
  return service != nullptr && service->has_worker() && !Worker::is_this_thread() ? service
                                                                                  : nullptr;
}

/// A rank that polls would keep its core, and MPI's locks, from the worker.
void give_way_unless(bool completed, Service& service) {
  if (!completed && service.worker().is_busy()) std::this_thread::yield();
}

bool is_set(const int* flag) { return flag != nullptr && *flag != 0; }

int around_wait(decltype(&MPI_Wait) next, MPI_Request* request, MPI_Status* status) {
  Service* const service = service_for_program();
  if (service == nullptr) return next(request, status);
  Completion completion(service->requests(), service->worker(), array_of(1, request));
  completion.sleep_until_any();
  return completion.finish_one(next(request, status), 0);
}

int around_test(decltype(&MPI_Test) next, MPI_Request* request, int* flag, MPI_Status* status) {
  Service* const service = service_for_program();
  if (service == nullptr) return next(request, flag, status);
  Completion completion(service->requests(), service->worker(), array_of(1, request));
  const int result = next(request, flag, status);
  give_way_unless(is_set(flag), *service);
  return completion.finish_one(result, is_set(flag) ? 0 : -1);
}

int around_request_get_status(decltype(&MPI_Request_get_status) next, MPI_Request request,
                              int* flag, MPI_Status* status) {
  Service* const service = service_for_program();
  if (service == nullptr) return next(request, flag, status);
  // The call that completes the request raises its error.
  const Completion claims_error(service->requests(), service->worker(), array_of(1, &request));
  const int result = next(request, flag, status);
  give_way_unless(is_set(flag), *service);
  return result;
}

int around_waitany(decltype(&MPI_Waitany) next, int count, MPI_Request* requests, int* index,
                   MPI_Status* status) {
  Service* const service = service_for_program();
  if (service == nullptr || index == nullptr) return next(count, requests, index, status);
  Completion completion(service->requests(), service->worker(), array_of(count, requests));
  completion.sleep_until_any();
  const int result = next(count, requests, index, status);
  return completion.finish_one(result, *index);
}

int around_testany(decltype(&MPI_Testany) next, int count, MPI_Request* requests, int* index,
                   int* flag, MPI_Status* status) {
  Service* const service = service_for_program();
  if (service == nullptr || index == nullptr) return next(count, requests, index, flag, status);
  Completion completion(service->requests(), service->worker(), array_of(count, requests));
  const int result = next(count, requests, index, flag, status);
  give_way_unless(is_set(flag), *service);
  return completion.finish_one(result, is_set(flag) ? *index : -1);
}

int around_waitall(decltype(&MPI_Waitall) next, int count, MPI_Request* requests,
                   MPI_Status* statuses) {
  Service* const service = service_for_program();
  if (service == nullptr || count <= 0 || requests == nullptr) {
    return next(count, requests, statuses);
  }
  return Completion(service->requests(), service->worker(), array_of(count, requests))
      .wait_all(next, statuses);
}

int around_testall(decltype(&MPI_Testall) next, int count, MPI_Request* requests, int* flag,
                   MPI_Status* statuses) {
  Service* const service = service_for_program();
  if (service == nullptr) return next(count, requests, flag, statuses);
  Completion completion(service->requests(), service->worker(), array_of(count, requests));
  const int result = next(count, requests, flag, statuses);
  give_way_unless(is_set(flag), *service);
  return completion.finish_all(result, is_set(flag), statuses);
}

template <bool waits>
int around_some(decltype(&MPI_Waitsome) next, int count, MPI_Request* requests, int* done,
                int* indices, MPI_Status* statuses) {
  Service* const service = service_for_program();
  if (service == nullptr || done == nullptr) return next(count, requests, done, indices, statuses);
  Completion completion(service->requests(), service->worker(), array_of(count, requests));
  if (waits) completion.sleep_until_any();
  const int result = next(count, requests, done, indices, statuses);
  give_way_unless(*done != 0, *service);
  return completion.finish_some(result, array_of(std::min(*done, count), indices), statuses);
}

/// `native` starts the `requests`.
int start(std::span<const MPI_Request> requests, const auto& native) {
  // One call may pass several entry points, through a profiler or a part of this library.
  thread_local bool is_starting = false;
  Service* const service = Service::running();
  if (service == nullptr || is_starting) return native();
  const std::vector<nonblocking::RequestTable::Found> known = service->requests().find(requests);
  for (const auto& [index, request, entry] : known) {
    if (entry->has_user_op)
      entry->progress = std::make_unique<nonblocking::ProgressLeftToProgram>();
  }
  is_starting = true;
  const int result = native();
  is_starting = false;
  try {
    for (const auto& [index, request, entry] : known) {
      if (result == MPI_SUCCESS && entry->on_start) entry->on_start();
    }
  } catch (const std::exception& failure) {
    // MPI has taken the request for started, and nothing would end it.
    stop_job(std::string("cannot start a persistent collective: ") + failure.what());
  }
  return result;
}

int around_start(decltype(&MPI_Start) next, MPI_Request* request) {
  return start(array_of(1, request), [&] { return next(request); });
}

int around_startall(decltype(&MPI_Startall) next, int count, MPI_Request* requests) {
  return start(array_of(count, requests), [&] { return next(count, requests); });
}

int around_request_free(decltype(&MPI_Request_free) next, MPI_Request* request) {
  if (Service* const service = Service::running(); service != nullptr && request != nullptr) {
    service->requests().forget(*request);
  }
  return next(request);
}

/// Scan and Exscan, with either width of count. A persistent form also has its `info`.
template <class... Info>
struct Scan {
  using Function = int (*)(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm, Info...,
                           MPI_Request*);

  static int around(Function next, const void* sent, void* received, MPI_Count count,
                    MPI_Datatype type, MPI_Op op, MPI_Comm comm, Info... info,
                    MPI_Request* request) {
    const auto native = [&] {
      return next(sent, received, count, type, op, comm, info..., request);
    };
    Service* const service = service_for_program();
    if (service == nullptr) return native();
    return service->initiate_scan(
        op, {.persistent = sizeof...(Info) != 0, .request = request, .native = std::ref(native)});
  }
};

}  // namespace

void* find_request_wrapper(std::string_view name) {
  if (name == "around_waitsome") return address(around_some<true>);
  if (name == "around_testsome") return address(around_some<false>);
  if (name == "around_iscan") return address(Scan<>::around);
  if (name == "around_scan_init") return address(Scan<MPI_Info>::around);
#define VENTURI_FIND(wrapper) \
  if (name == #wrapper) return address(wrapper)
  VENTURI_FIND(around_wait);
  VENTURI_FIND(around_waitany);
  VENTURI_FIND(around_waitall);
  VENTURI_FIND(around_test);
  VENTURI_FIND(around_testany);
  VENTURI_FIND(around_testall);
  VENTURI_FIND(around_request_get_status);
  VENTURI_FIND(around_start);
  VENTURI_FIND(around_startall);
  VENTURI_FIND(around_request_free);
#undef VENTURI_FIND
  return nullptr;
}

}  // namespace venturi
