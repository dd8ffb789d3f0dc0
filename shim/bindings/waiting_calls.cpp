#include "shim/bindings/waiting_calls.h"

#include <mpi.h>

#include <new>
#include <optional>

#include "shim/bindings/entry.h"
#include "shim/bindings/point_to_point_setup.h"
#include "shim/implementation.h"
#include "shim/requests/pending_messages.h"
#include "shim/runtime/runtime.h"

namespace venturi {

void record_time(Activity activity, Recorder::Clock::time_point start) noexcept {
  Runtime* const runtime = Runtime::running();
  if (runtime == nullptr) return;
  try {
    runtime->recorder().record({other_call(activity)}, start,
                               runtime->configuration()->settings.policy);
  } catch (const std::bad_alloc&) {
    // Only a line of the trace is lost, and the call itself has run.
  }
}

}  // namespace venturi

namespace venturi::p2p {
namespace {

template <int>
struct WaitingRow;

/// Each argument of these calls travels in one register or stack slot. So their number is all that
/// must be known of them, even of those that are newer than the MPI that we are built with.
template <std::size_t>
using Word = std::intptr_t;

template <class Indices>
struct CallOf;

template <std::size_t... i>
struct CallOf<std::index_sequence<i...>> {
  using Native = int (*)(Word<i>...);

  static int untimed(Native native, Word<i>... arguments) {
    const int result = native(arguments...);
    PendingMessages::poll();
    return result;
  }

  template <Activity activity>
  static int observed(Native native, Word<i>... arguments) {
    const auto call = [=] { return untimed(native, arguments...); };
    return process.observes || activity == Activity::barrier ? timed(activity, call) : call();
  }

  /// Extensions receive on these communicators, and may have begun to before we were there.
  static int ends_frames(Native native, Word<i>... arguments) {
    stop_sending_frames();
    return untimed(native, arguments...);
  }
};

template <std::size_t arguments>
using CallWith = CallOf<std::make_index_sequence<arguments>>;

int disconnect(decltype(&PMPI_Comm_disconnect) native, MPI_Comm* comm) {
  // MPICH waits until no request refers to the communicator, and only a poll releases ours.
  if (comm != nullptr && *comm != MPI_COMM_NULL && !is_open_mpi())
    PendingMessages::complete_on(*comm);
  const int result = native(comm);
  PendingMessages::poll();
  return result;
}

/// A session may outlive it, but our communicator does not.
int finalize(decltype(&PMPI_Finalize) native) {
  const int result = native();
  process.frames_allowed = false;
  PendingMessages::abandon();
  return result;
}

}  // namespace

#define ENTRY(name, ...) Entry<WaitingRow<__COUNTER__>, &__VA_ARGS__>::named(name)
#define CALL(activity, Name, arguments) \
  ENTRY("MPI_" #Name, CallWith<arguments>::observed<Activity::activity>)
#define CALL_AND_C(activity, Name, arguments) \
  CALL(activity, Name, arguments), CALL(activity, Name##_c, arguments)
#define READ_AND_WRITE(X, form, arguments) \
  X(io, File_read##form, arguments), X(io, File_write##form, arguments)
// Those that come by their PMPI names, as from a profiler, and so are native.
#define COLLECTIVE(lower, Name, ...)                                                  \
  ENTRY("MPI_" #Name, CallWith<traits(Collective::lower).signature.size()>::untimed), \
      ENTRY("MPI_" #Name "_c", CallWith<traits(Collective::lower).signature.size()>::untimed),

std::vector<Replacement> waiting_calls() {
  static const std::array calls{
      VENTURI_COLLECTIVES(COLLECTIVE)  //
      CALL(barrier, Barrier, 1),
      CALL_AND_C(scan, Scan, 6),
      CALL_AND_C(scan, Exscan, 6),

      READ_AND_WRITE(CALL_AND_C, , 5),
      READ_AND_WRITE(CALL_AND_C, _at, 6),
      READ_AND_WRITE(CALL_AND_C, _all, 5),
      READ_AND_WRITE(CALL_AND_C, _at_all, 6),
      READ_AND_WRITE(CALL_AND_C, _shared, 5),
      READ_AND_WRITE(CALL_AND_C, _ordered, 5),
      READ_AND_WRITE(CALL_AND_C, _all_begin, 4),
      READ_AND_WRITE(CALL_AND_C, _at_all_begin, 5),
      READ_AND_WRITE(CALL_AND_C, _ordered_begin, 4),
      READ_AND_WRITE(CALL, _all_end, 3),
      READ_AND_WRITE(CALL, _at_all_end, 3),
      READ_AND_WRITE(CALL, _ordered_end, 3),
      CALL(io, File_open, 5),
      CALL(io, File_close, 1),
      CALL(io, File_sync, 1),
      CALL(io, File_set_view, 6),
      CALL(io, File_set_size, 2),
      CALL(io, File_set_info, 2),
      CALL(io, File_set_atomicity, 2),
      CALL(io, File_preallocate, 2),
      CALL(io, File_seek_shared, 3),

      CALL(other, Comm_dup, 2),
      CALL(other, Comm_dup_with_info, 3),
      CALL(other, Comm_split, 4),
      CALL(other, Comm_split_type, 5),
      CALL(other, Comm_create, 3),
      CALL(other, Comm_create_group, 4),
      CALL(other, Comm_create_from_group, 5),
      CALL(other, Comm_set_info, 2),
      CALL(other, Comm_spawn, 8),
      CALL(other, Comm_spawn_multiple, 9),
      CALL(other, Comm_accept, 5),
      CALL(other, Comm_connect, 5),
      CALL(other, Comm_join, 2),
      CALL(other, Intercomm_create, 6),
      CALL(other, Intercomm_create_from_groups, 8),
      CALL(other, Intercomm_merge, 3),
      CALL(other, Cart_create, 6),
      CALL(other, Cart_sub, 3),
      CALL(other, Graph_create, 6),
      CALL(other, Dist_graph_create, 9),
      CALL(other, Dist_graph_create_adjacent, 10),
      ENTRY("MPIX_Comm_agree", CallWith<2>::untimed),
      ENTRY("MPIX_Comm_shrink", CallWith<2>::untimed),
      ENTRY("MPI_Comm_disconnect", disconnect),

      CALL_AND_C(other, Win_create, 6),
      CALL_AND_C(other, Win_allocate, 6),
      CALL_AND_C(other, Win_allocate_shared, 6),
      CALL(other, Win_create_dynamic, 3),
      CALL(other, Win_set_info, 2),
      CALL(other, Win_free, 1),
      CALL(other, Win_fence, 2),
      CALL(other, Win_start, 3),
      CALL(other, Win_complete, 1),
      CALL(other, Win_wait, 1),
      CALL(other, Win_test, 2),
      CALL(other, Win_lock, 4),
      CALL(other, Win_lock_all, 2),
      CALL(other, Win_unlock, 2),
      CALL(other, Win_unlock_all, 1),
      CALL(other, Win_flush, 2),
      CALL(other, Win_flush_all, 1),
      CALL(other, Win_flush_local, 2),
      CALL(other, Win_flush_local_all, 1),
      CALL(other, Win_sync, 1),

      CALL_AND_C(other, Buffer_detach, 2),
      CALL(other, Parrived, 3),
      ENTRY("MPI_Finalize", finalize),
      ENTRY("MPI_Session_init", CallWith<3>::ends_frames),
      ENTRY("MPIX_Stream_comm_create", CallWith<3>::ends_frames),
      ENTRY("MPIX_Stream_comm_create_multiplex", CallWith<4>::ends_frames),
  };
  return {calls.begin(), calls.end()};
}

#undef COLLECTIVE
#undef READ_AND_WRITE
#undef CALL_AND_C
#undef CALL
#undef ENTRY

}  // namespace venturi::p2p
