// The entry points of libventuri.so.
//
// Handles are integers in one MPI and pointers in another, but every argument of these functions
// travels in one integer register or stack slot. So they are passed on as words, unread.
#include <atomic>
#include <cstdint>

#include "shim/entry/table.h"
#include "shim/loader/backend.h"

namespace venturi::loader {
namespace {

using Word = std::uintptr_t;
static_assert(sizeof(Word) == sizeof(std::int64_t), "an MPI_Count must fit in one word");

/// A collective: the first call finds where it goes, and the later ones only jump there.
template <class Names, class... Words>
class Jump {
 public:
  static Word call(Words... words) { return target.load(std::memory_order_acquire)(words...); }

 private:
  using Function = Word (*)(Words...);

  static Word bind(Words... words) {
    void* function = find_in_backend(Names::entry);
    if (function == nullptr) function = find_next(Names::symbol);
    target.store(reinterpret_cast<Function>(function), std::memory_order_release);
    return call(words...);
  }

  static inline std::atomic<Function> target{bind};
};

/// A form of MPI_Init. It calls the next definition, not PMPI, so that a profiler's still runs.
template <class Names, class... Words>
struct Init {
  static Word call(Words... words) {
    const Word result = reinterpret_cast<Word (*)(Words...)>(find_next(Names::symbol))(words...);
    if (void* start = find_in_backend(Names::entry)) reinterpret_cast<void (*)()>(start)();
    return result;
  }
};

/// A form of MPI_Comm_free. The back end is given the next definition, and calls that.
template <class Names, class... Words>
class Free {
 public:
  static Word call(Words... words) {
    if (next.load() == nullptr) {
      around = find_in_backend(Names::entry);
      next = find_next(Names::symbol);
    }
    if (around == nullptr) return reinterpret_cast<Word (*)(Words...)>(next.load())(words...);
    return reinterpret_cast<Word (*)(void*, Words...)>(around.load())(next, words...);
  }

 private:
  static inline std::atomic<void*> next;
  static inline std::atomic<void*> around;
};

template <template <class...> class Kind, class Names, class... Words>
Word call(Words... words) {
  return Kind<Names, Words...>::call(words...);
}

}  // namespace

// WORDS_n(T) is "T w1, ..., T wn".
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

#define EXPORT(Kind, name, entry_name, parameters, arguments)      \
  namespace {                                                      \
  struct name##Names {                                             \
    static constexpr const char* symbol = #name;                   \
    static constexpr const char* entry = #entry_name;              \
  };                                                               \
  }                                                                \
  extern "C" [[gnu::visibility("default")]] Word name parameters { \
    return call<Kind, name##Names> arguments;                      \
  }

#define EXPORT_MANGLINGS(Kind, lower, UPPER, entry_name, parameters, arguments) \
  EXPORT(Kind, lower, entry_name, parameters, arguments)                        \
  EXPORT(Kind, lower##_, entry_name, parameters, arguments)                     \
  EXPORT(Kind, lower##__, entry_name, parameters, arguments)                    \
  EXPORT(Kind, UPPER, entry_name, parameters, arguments)

#define EXPORT_FORTRAN(Kind, lower, UPPER, entry_name, parameters, arguments) \
  EXPORT_MANGLINGS(Kind, lower, UPPER, entry_name, parameters, arguments)     \
  EXPORT_MANGLINGS(Kind, lower##_f08, UPPER##_F08, entry_name, parameters, arguments)

#define EXPORT_COLLECTIVE(Name, lower, UPPER, arity)                                             \
  EXPORT(Jump, MPI_##Name, MPI_##Name, (WORDS_##arity(Word)), (WORDS_##arity()))                 \
  EXPORT(Jump, MPI_##Name##_c, MPI_##Name##_c, (WORDS_##arity(Word)), (WORDS_##arity()))         \
  EXPORT_FORTRAN(Jump, mpi_##lower, MPI_##UPPER, mpi_##lower, (WORDS_##arity(Word), Word error), \
                 (WORDS_##arity(), error))
// NOLINTEND(bugprone-macro-parentheses)

VENTURI_ENTRY_POINTS(EXPORT_COLLECTIVE)

EXPORT(Init, MPI_Init, start, (WORDS_2(Word)), (WORDS_2()))
EXPORT(Init, MPI_Init_thread, start, (WORDS_4(Word)), (WORDS_4()))
EXPORT_FORTRAN(Init, mpi_init, MPI_INIT, start, (WORDS_1(Word)), (WORDS_1()))
EXPORT_FORTRAN(Init, mpi_init_thread, MPI_INIT_THREAD, start, (WORDS_3(Word)), (WORDS_3()))

EXPORT(Free, MPI_Comm_free, free_from_c, (WORDS_1(Word)), (WORDS_1()))
EXPORT(Free, MPI_Comm_disconnect, free_from_c, (WORDS_1(Word)), (WORDS_1()))
EXPORT_FORTRAN(Free, mpi_comm_free, MPI_COMM_FREE, free_from_fortran, (WORDS_2(Word)), (WORDS_2()))
EXPORT_FORTRAN(Free, mpi_comm_disconnect, MPI_COMM_DISCONNECT, free_from_fortran, (WORDS_2(Word)),
               (WORDS_2()))

}  // namespace venturi::loader
