#include "shim/bindings/timed_calls.h"

#include <mpi.h>

#include <new>

#include "shim/select/runtime.h"

namespace venturi {

void record_time(Activity activity, Recorder::Clock::time_point start) noexcept {
  Runtime* const runtime = Runtime::running();
  if (runtime == nullptr) return;
  try {
    runtime->recorder().record({.call = other_call(activity), .reason = Reason::not_handled}, start,
                               runtime->configuration()->settings.policy, Element::bytes, {});
  } catch (const std::bad_alloc&) {
    // Only a line of the trace is lost, and the call itself has run.
  }
}

namespace {

/// `row` tells apart the functions of one type, as each has its own original.
template <int row, Activity activity, class Function>
struct TimedCall;

template <int row, Activity activity, class... Arguments>
struct TimedCall<row, activity, int(Arguments...)> {
  static Replacement named(std::string_view name) {
    return {name, reinterpret_cast<void*>(&call), &original};
  }

 private:
  static int call(Arguments... arguments) {
    const Recorder::Clock::time_point start = Recorder::Clock::now();
    const int result = reinterpret_cast<int (*)(Arguments...)>(original)(arguments...);
    record_time(activity, start);
    return result;
  }

  static inline void* original;
};

}  // namespace

#define TIMED(activity, Name) \
  TimedCall<__COUNTER__, Activity::activity, decltype(PMPI_##Name)>::named(#Name)
#if MPI_VERSION >= 4
#define TIMED_WITH_C(activity, Name) TIMED(activity, Name), TIMED(activity, Name##_c)
#else
#define TIMED_WITH_C(activity, Name) TIMED(activity, Name)
#endif
#define READ_AND_WRITE(TIME, form) TIME(io, File_read##form), TIME(io, File_write##form)

std::vector<Replacement> timed_calls() {
  return {
      TIMED_WITH_C(scan, Scan),
      TIMED_WITH_C(scan, Exscan),
      READ_AND_WRITE(TIMED_WITH_C, ),
      READ_AND_WRITE(TIMED_WITH_C, _at),
      READ_AND_WRITE(TIMED_WITH_C, _all),
      READ_AND_WRITE(TIMED_WITH_C, _at_all),
      READ_AND_WRITE(TIMED_WITH_C, _shared),
      READ_AND_WRITE(TIMED_WITH_C, _ordered),
      READ_AND_WRITE(TIMED_WITH_C, _all_begin),
      READ_AND_WRITE(TIMED_WITH_C, _at_all_begin),
      READ_AND_WRITE(TIMED_WITH_C, _ordered_begin),
      READ_AND_WRITE(TIMED, _all_end),
      READ_AND_WRITE(TIMED, _at_all_end),
      READ_AND_WRITE(TIMED, _ordered_end),
      TIMED(io, File_open),
      TIMED(io, File_close),
      TIMED(io, File_sync),
      TIMED(io, File_set_view),
      TIMED(other, Comm_dup),
      TIMED(other, Comm_split),
      TIMED(other, Comm_split_type),
      TIMED(other, Comm_create),
      TIMED(other, Cart_create),
      TIMED(other, Cart_sub),
      TIMED(other, Win_fence),
      TIMED(other, Win_start),
      TIMED(other, Win_complete),
      TIMED(other, Win_wait),
      TIMED(other, Win_lock),
      TIMED(other, Win_unlock),
      TIMED(other, Win_unlock_all),
      TIMED(other, Win_flush),
      TIMED(other, Win_flush_all),
      TIMED(other, Win_flush_local),
      TIMED(other, Win_flush_local_all),
  };
}

}  // namespace venturi
