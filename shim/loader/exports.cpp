// The entry points of libventuri.so. They pass their arguments on as words.
#include <atomic>
#include <tuple>

#include "algorithms/collectives.h"
#include "shim/loader/backend.h"
#include "shim/loader/missed_init.h"
#include "shim/loader/narrowing.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

/// The first call asks `Entry` where it goes, and the later ones only jump there.
template <class Entry, class... Words>
class Jump {
 public:
  static Word call(Words... words) { return target.load(std::memory_order_acquire)(words...); }

 private:
  using Function = Word (*)(Words...);

  static Word bind(Words... words) {
    target.store(reinterpret_cast<Function>(Entry::template find<Words...>()),
                 std::memory_order_release);
    return call(words...);
  }

  static inline std::atomic<Function> target{bind};
};

template <class Entry, class... Words>
Word jump(Words... words) {
  return Jump<Entry, Words...>::call(words...);
}

void* find_target(const char* symbol, const char* name_in_backend) {
  void* function = find_in_backend(name_in_backend);
  return function != nullptr ? function : require(find_next(symbol), symbol);
}

template <Symbol symbol, Symbol name_in_backend>
struct Plain {
  template <class...>
  static void* find() {
    return find_target(symbol, name_in_backend);
  }
};

/// A `_c` form. Programs take its presence for the MPI's, so it must work where the MPI has none.
/// It then calls `plain` as the program would, since another rank may be doing just that.
template <Symbol symbol, Collective collective, auto plain>
struct LargeCount {
  template <class... Words>
  static void* find() {
    if (find_next(symbol) != nullptr) return find_target(symbol, symbol);
    return reinterpret_cast<void*>(&call_narrowed<Words...>);
  }

  template <class... Words>
  static Word call_narrowed(Words... words) {
    std::array arguments{words...};
    NarrowArrays arrays;
    const int error = narrow(collective, arguments, arrays);
    return error != 0 ? error : std::apply(plain, arguments);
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
    void* next = require(find_next(symbol), symbol);
    const Word result = reinterpret_cast<Word (*)(Words...)>(next)(words...);
    if (void* start = find_in_backend("start")) reinterpret_cast<void (*)()>(start)();
    return result;
  }
};

}  // namespace

// WORDS(T, a, b, ...) is "T w1, T w2, ...", with one word for each of a, b, ...
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WORDS_1(T) T w1
#define WORDS_2(T) WORDS_1(T), T w2
#define WORDS_3(T) WORDS_2(T), T w3
#define WORDS_4(T) WORDS_3(T), T w4
#define WORDS_5(T) WORDS_4(T), T w5
#define WORDS_6(T) WORDS_5(T), T w6
#define WORDS_7(T) WORDS_6(T), T w7
#define WORDS_8(T) WORDS_7(T), T w8
#define WORDS_9(T) WORDS_8(T), T w9
#define WORDS_10(T) WORDS_9(T), T w10
#define ELEVENTH(a, b, c, d, e, f, g, h, i, j, k, ...) k
#define WORDS(T, ...)                                                                            \
  ELEVENTH(__VA_ARGS__, WORDS_10, WORDS_9, WORDS_8, WORDS_7, WORDS_6, WORDS_5, WORDS_4, WORDS_3, \
           WORDS_2, WORDS_1, )                                                                   \
  (T)

// `entry` is a value, in parentheses for the sake of its commas.
#define EXPORT(name, entry, ...)                                                  \
  extern "C" [[gnu::visibility("default")]] Word name(WORDS(Word, __VA_ARGS__)) { \
    return jump<decltype(entry)>(WORDS(, __VA_ARGS__));                           \
  }

#define EXPORT_PLAIN(name, in_backend, ...) EXPORT(name, (Plain<#name, #in_backend>{}), __VA_ARGS__)
#define EXPORT_INIT(name, ...) EXPORT(name, (Init<#name>{}), __VA_ARGS__)

#define IN_EACH_MANGLING(X, lower, UPPER, ...) \
  X(lower, __VA_ARGS__) X(lower##_, __VA_ARGS__) X(lower##__, __VA_ARGS__) X(UPPER, __VA_ARGS__)

#define IN_FORTRAN(X, lower, UPPER, ...)         \
  IN_EACH_MANGLING(X, lower, UPPER, __VA_ARGS__) \
  IN_EACH_MANGLING(X, lower##_f08, UPPER##_F08, __VA_ARGS__)

#define EXPORT_COLLECTIVE(lower, Name, UPPER, schedule, rooted, peers, sent, received, intra, \
                          inter, ...)                                                         \
  EXPORT_PLAIN(MPI_##Name, MPI_##Name, __VA_ARGS__)                                           \
  EXPORT(MPI_##Name##_c, (LargeCount<"MPI_" #Name "_c", Collective::lower, MPI_##Name>{}),    \
         __VA_ARGS__)                                                                         \
  IN_FORTRAN(EXPORT_PLAIN, mpi_##lower, MPI_##UPPER, mpi_##lower, __VA_ARGS__, ierror)
// NOLINTEND(bugprone-macro-parentheses)

VENTURI_COLLECTIVES(EXPORT_COLLECTIVE)

// A profiler ahead of this library calls the PMPI forms.
EXPORT_INIT(MPI_Init, argc, argv)
EXPORT_INIT(PMPI_Init, argc, argv)
EXPORT_INIT(MPI_Init_thread, argc, argv, required, provided)
EXPORT_INIT(PMPI_Init_thread, argc, argv, required, provided)
IN_FORTRAN(EXPORT_INIT, mpi_init, MPI_INIT, ierror)
IN_FORTRAN(EXPORT_INIT, mpi_init_thread, MPI_INIT_THREAD, required, provided, ierror)

}  // namespace venturi::loader
