// The entry points for blocking collectives, for MPI_Init and for freeing a communicator.
#include "shim/loader/exports.h"

#include "shim/loader/missed_init.h"
#include "shim/loader/thread_level.h"

namespace venturi::loader {
namespace {

std::atomic<bool> session_was_opened{false};

void call_in_backend(const char* name) {
  if (void* function = find_in_backend(name)) reinterpret_cast<void (*)()>(function)();
}

template <Symbol symbol>
struct SessionInit {
  template <class...>
  static void* find() {
    session_was_opened = true;
    return require(find_next(symbol), symbol);
  }
};

/// Each form goes to the next definition of its own name. So a profiler's still runs, and forms
/// that call each other get one step nearer to the MPI each time.
template <Symbol symbol>
struct Init {
  template <class... Words>
  static void* find() {
    return reinterpret_cast<void*>(&call_and_start<Words...>);
  }

  template <class... Words>
  static Word call_and_start(Words... words) {
    note_init_arrived();
    ThreadLevel level(symbol.name.data(), std::array{words...});
    void* next = require(find_next(symbol), symbol);
    const Word result = level.is_raised() ? level.initialise()
                                          : reinterpret_cast<Word (*)(Words...)>(next)(words...);
    if (session_was_opened) call_in_backend("note_session");
    call_in_backend("start");
    level.hide();
    return result;
  }
};

template <Symbol symbol>
struct FreeCommunicator {
  template <class...>
  static void* find() {
    next = require(find_next(symbol), symbol);
    wrapper = is_in_stub(next) ? nullptr : find_in_backend("free_communicator");
    return wrapper == nullptr ? next.load() : reinterpret_cast<void*>(&call);
  }

  static Word call(Word comm) {
    return reinterpret_cast<Word (*)(void*, Word)>(wrapper.load())(next, comm);
  }

  static inline std::atomic<void*> next;
  static inline std::atomic<void*> wrapper;
};

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EXPORT_FREE(name) EXPORT(name, (FreeCommunicator<#name>{}), comm)
#define EXPORT_INIT(name, ...) EXPORT(name, (Init<#name>{}), __VA_ARGS__)

#define EXPORT_COLLECTIVE(lower, Name, UPPER, schedule, rooted, peers, sent, received, intra, \
                          inter, ...)                                                         \
  EXPORT_PLAIN(MPI_##Name, MPI_##Name, __VA_ARGS__)                                           \
  EXPORT(MPI_##Name##_c, (LargeCount<"MPI_" #Name "_c", Collective::lower, MPI_##Name>{}),    \
         __VA_ARGS__)                                                                         \
  IN_FORTRAN(EXPORT_PLAIN, mpi_##lower, MPI_##UPPER, mpi_##lower, __VA_ARGS__, ierror)
// NOLINTEND(bugprone-macro-parentheses)

VENTURI_COLLECTIVES(EXPORT_COLLECTIVE)

// Fortran bindings and profilers call the PMPI names.
EXPORT_FREE(MPI_Comm_free)
EXPORT_FREE(PMPI_Comm_free)
EXPORT_FREE(MPI_Comm_disconnect)
EXPORT_FREE(PMPI_Comm_disconnect)

// A profiler ahead of this library calls the PMPI forms.
EXPORT(MPI_Session_init, (SessionInit<"MPI_Session_init">{}), info, error_handler, session)
EXPORT(PMPI_Session_init, (SessionInit<"PMPI_Session_init">{}), info, error_handler, session)
EXPORT_INIT(MPI_Init, argc, argv)
EXPORT_INIT(PMPI_Init, argc, argv)
EXPORT_INIT(MPI_Init_thread, argc, argv, required, provided)
EXPORT_INIT(PMPI_Init_thread, argc, argv, required, provided)
IN_FORTRAN(EXPORT_INIT, mpi_init, MPI_INIT, ierror)
IN_FORTRAN(EXPORT_INIT, mpi_init_thread, MPI_INIT_THREAD, required, provided, ierror)

}  // namespace venturi::loader
