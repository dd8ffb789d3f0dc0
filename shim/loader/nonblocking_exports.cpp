// The entry points for nonblocking and persistent collectives, and for what is done to their
// requests.
#include <utility>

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

/// One call may pass several of these entry points, through a profiler or a part of this library.
thread_local bool is_starting = false;

enum class When : std::uint8_t { before, after_starting };

/// Goes where `Entry` would, and also calls the back end's `observer` if it has one.
template <class Entry, Symbol observer, When when>
struct Observed {
  template <class... Words>
  static void* find() {
    next = Entry::template find<Words...>();
    observe = find_in_backend(observer);
    return observe == nullptr ? next.load() : reinterpret_cast<void*>(&call<Words...>);
  }

  template <class... Words>
  static Word call(Words... words) {
    const auto call_next = reinterpret_cast<Word (*)(Words...)>(next.load());
    const auto call_observer = reinterpret_cast<void (*)(Words...)>(observe.load());
    if constexpr (when == When::before) {
      call_observer(words...);
      return call_next(words...);
    } else {
      const bool outermost = !std::exchange(is_starting, true);
      const Word result = call_next(words...);
      is_starting = !outermost;
      if (outermost && static_cast<int>(result) == 0) call_observer(words...);
      return result;
    }
  }

  static inline std::atomic<void*> next;
  static inline std::atomic<void*> observe;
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

// Fortran bindings and profilers call the PMPI names, so with those no call passes unseen.
#define EXPORT_OBSERVED(Name, observer, when, ...)                                             \
  EXPORT(MPI_##Name, (Observed<Plain<"MPI_" #Name, "MPI_" #Name>, observer, When::when>{}),    \
         __VA_ARGS__)                                                                          \
  EXPORT(PMPI_##Name, (Observed<Plain<"PMPI_" #Name, "PMPI_" #Name>, observer, When::when>{}), \
         __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

VENTURI_COLLECTIVES(EXPORT_FORMS)

EXPORT_OBSERVED(Start, "after_start", after_starting, request)
EXPORT_OBSERVED(Startall, "after_startall", after_starting, count, requests)
EXPORT_OBSERVED(Request_free, "before_request_free", before, request)
EXPORT_OBSERVED(Wait, "before_wait", before, request, status)
EXPORT_OBSERVED(Waitall, "before_waitall", before, count, requests, statuses)
EXPORT_OBSERVED(Waitany, "before_waitany", before, count, requests, index, status)
EXPORT_OBSERVED(Waitsome, "before_waitany", before, count, requests, done, indices, statuses)
// It has no parameter, and a word that nobody reads does no harm.
EXPORT_OBSERVED(Finalize, "before_finalize", before, unused)

EXPORT(MPI_Query_thread, (QueryThread<"MPI_Query_thread">{}), provided)
EXPORT(PMPI_Query_thread, (QueryThread<"PMPI_Query_thread">{}), provided)

}  // namespace venturi::loader
