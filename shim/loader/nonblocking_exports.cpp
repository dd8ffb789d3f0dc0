// The entry points for nonblocking and persistent collectives, and for what is done to their
// requests.
#include "shim/loader/exports.h"
#include "shim/loader/thread_level.h"

namespace venturi::loader {
namespace {

/// An `_init` form. It has two names, and an MPI may have either or none.
template <Symbol symbol, Symbol other_name, Symbol name_in_backend, Collective collective>
struct Persistent {
  template <class... Words>
  static void* find() {
    void* function = find_in_backend(name_in_backend);
    if (function == nullptr) function = find_next(symbol);
    if (function == nullptr) function = find_next(other_name);
    return function != nullptr ? function : reinterpret_cast<void*>(&unsupported<Words...>);
  }

  template <class... Words>
  static Word unsupported(Words... words) {
    return refuse(collective, std::array{words...}[traits(collective).signature.size() - 1]);
  }
};

/// Goes where `Entry` would. If the back end has a `wrapper`, that is called instead, with that
/// function before the arguments.
template <class Entry, Symbol wrapper>
struct Wrapped {
  template <class... Words>
  static void* find() {
    next = Entry::template find<Words...>();
    around = is_in_stub(next) ? nullptr : find_in_backend(wrapper);
    return around == nullptr ? next.load() : reinterpret_cast<void*>(&call<Words...>);
  }

  template <class... Words>
  static Word call(Words... words) {
    return reinterpret_cast<Word (*)(void*, Words...)>(around.load())(next, words...);
  }

  static inline std::atomic<void*> next;
  static inline std::atomic<void*> around;
};

template <Symbol symbol>
struct QueryThread {
  template <class...>
  static void* find() {
    next = require(find_next(symbol), symbol);
    return reinterpret_cast<void*>(&call);
  }

  static Word call(Word provided) {
    auto* const level = reinterpret_cast<int*>(provided);
    const int result = reinterpret_cast<int (*)(int*)>(next.load())(level);
    if (result == 0) *level = visible_thread_level(*level);
    return result;
  }

  static inline std::atomic<void*> next;
};

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EXPORT_PERSISTENT(name, other_name, Name, lower, ...)                               \
  EXPORT(name, (Persistent<#name, #other_name, "MPI_" #Name "_init", Collective::lower>{}), \
         __VA_ARGS__)

#define EXPORT_FORMS(lower, Name, UPPER, schedule, rooted, peers, sent, received, intra, inter,    \
                     ...)                                                                          \
  EXPORT_PLAIN(MPI_I##lower, MPI_I##lower, __VA_ARGS__, request)                                   \
  EXPORT(MPI_I##lower##_c, (LargeCount<"MPI_I" #lower "_c", Collective::lower, MPI_I##lower>{}),   \
         __VA_ARGS__, request)                                                                     \
  IN_FORTRAN(EXPORT_PLAIN, mpi_i##lower, MPI_I##UPPER, mpi_i##lower, __VA_ARGS__, request, ierror) \
  EXPORT_PERSISTENT(MPI_##Name##_init, MPIX_##Name##_init, Name, lower, __VA_ARGS__, info,         \
                    request)                                                                       \
  EXPORT_PERSISTENT(MPIX_##Name##_init, MPI_##Name##_init, Name, lower, __VA_ARGS__, info,         \
                    request)                                                                       \
  EXPORT(MPI_##Name##_init_c,                                                                      \
         (LargeCount<"MPI_" #Name "_init_c", Collective::lower, MPI_##Name##_init>{}),             \
         __VA_ARGS__, info, request)                                                               \
  IN_FORTRAN(EXPORT_PLAIN, mpi_##lower##_init, MPI_##UPPER##_INIT, mpi_##lower##_init,             \
             __VA_ARGS__, info, request, ierror)                                                   \
  IN_FORTRAN(EXPORT_PLAIN, mpix_##lower##_init, MPIX_##UPPER##_INIT, mpi_##lower##_init,           \
             __VA_ARGS__, info, request, ierror)

#define EXPORT_AROUND(name, wrapper, ...) \
  EXPORT(name, (Wrapped<Plain<#name, #name>, #wrapper>{}), __VA_ARGS__)

// Fortran bindings and profilers call the PMPI names, so with those no call passes unseen.
#define EXPORT_WRAPPED(Name, wrapper, ...)        \
  EXPORT_AROUND(MPI_##Name, wrapper, __VA_ARGS__) \
  EXPORT_AROUND(PMPI_##Name, wrapper, __VA_ARGS__)

// A scan has the parameters of an Allreduce.
#define EXPORT_SCAN_INIT(name, other_name, ...)                                 \
  EXPORT(name,                                                                  \
         (Wrapped<Persistent<#name, #other_name, #name, Collective::allreduce>, \
                  "around_scan_init">{}),                                       \
         __VA_ARGS__, info, request)                                            \
  EXPORT_AROUND(P##name, around_scan_init, __VA_ARGS__, info, request)

#define EXPORT_SCAN(lower, Name, ...)                                                           \
  EXPORT_WRAPPED(I##lower, around_iscan, __VA_ARGS__, request)                                  \
  EXPORT(MPI_I##lower##_c,                                                                      \
         (Wrapped<LargeCount<"MPI_I" #lower "_c", Collective::allreduce, MPI_I##lower>,         \
                  "around_iscan">{}),                                                           \
         __VA_ARGS__, request)                                                                  \
  EXPORT_SCAN_INIT(MPI_##Name##_init, MPIX_##Name##_init, __VA_ARGS__)                          \
  EXPORT_SCAN_INIT(MPIX_##Name##_init, MPI_##Name##_init, __VA_ARGS__)                          \
  EXPORT(MPI_##Name##_init_c,                                                                   \
         (Wrapped<LargeCount<"MPI_" #Name "_init_c", Collective::allreduce, MPI_##Name##_init>, \
                  "around_scan_init">{}),                                                       \
         __VA_ARGS__, info, request)
// NOLINTEND(bugprone-macro-parentheses)

VENTURI_COLLECTIVES(EXPORT_FORMS)

EXPORT_SCAN(scan, Scan, sent, received, count, type, op, comm)
EXPORT_SCAN(exscan, Exscan, sent, received, count, type, op, comm)

EXPORT_WRAPPED(Start, around_start, request)
EXPORT_WRAPPED(Startall, around_startall, count, requests)
EXPORT_WRAPPED(Request_free, around_request_free, request)
EXPORT_WRAPPED(Request_get_status, around_request_get_status, request, flag, status)
EXPORT_WRAPPED(Wait, around_wait, request, status)
EXPORT_WRAPPED(Waitall, around_waitall, count, requests, statuses)
EXPORT_WRAPPED(Waitany, around_waitany, count, requests, index, status)
EXPORT_WRAPPED(Waitsome, around_waitsome, count, requests, done, indices, statuses)
EXPORT_WRAPPED(Test, around_test, request, flag, status)
EXPORT_WRAPPED(Testall, around_testall, count, requests, flag, statuses)
EXPORT_WRAPPED(Testany, around_testany, count, requests, index, flag, status)
EXPORT_WRAPPED(Testsome, around_testsome, count, requests, done, indices, statuses)

EXPORT_WRAPPED(Comm_set_attr, around_set_attr, comm, key, value)
EXPORT_WRAPPED(Attr_put, around_set_attr, comm, key, value)
// MPICH's Fortran bindings call neither of those.
IN_FORTRAN(EXPORT_AROUND, mpi_comm_set_attr, MPI_COMM_SET_ATTR, around_fortran_set_attr, comm, key,
           value, ierror)
IN_EACH_MANGLING(EXPORT_AROUND, mpi_attr_put, MPI_ATTR_PUT, around_fortran_set_attr, comm, key,
                 value, ierror)
// It has no parameter, and a word that nobody reads does no harm.
EXPORT_WRAPPED(Finalize, around_finalize, unused)

EXPORT(MPI_Query_thread, (QueryThread<"MPI_Query_thread">{}), provided)
EXPORT(PMPI_Query_thread, (QueryThread<"PMPI_Query_thread">{}), provided)

}  // namespace venturi::loader
