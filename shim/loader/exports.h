// What the entry points of libventuri.so are made of. They pass their arguments on as words.
#pragma once

#include <atomic>
#include <tuple>

#include "algorithms/collectives.h"
#include "shim/loader/backend.h"
#include "shim/loader/narrowing.h"
#include "shim/loader/request_arrays.h"
#include "shim/loader/symbols.h"
#include "shim/loader/visibility.h"

namespace venturi::loader {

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

/// A program may be linked to a serial stub and, through a library, to a real MPI as well.
inline void* find_target(const char* symbol, const char* name_in_backend) {
  void* const next = find_next(symbol);
  void* const function = is_in_stub(next) ? nullptr : find_in_backend(name_in_backend);
  return function != nullptr ? function : require(next, symbol);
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
    constexpr std::size_t in_blocking_form = traits(collective).signature.size();
    NarrowArrays arrays;
    int error = narrow(collective, std::span(arguments).first(in_blocking_form), arrays);
    if (error == 0) error = static_cast<int>(std::apply(plain, arguments));
    if (error == 0 && arguments.size() > in_blocking_form) {
      keep_with_request(std::move(arrays), reinterpret_cast<const void*>(arguments.back()));
    }
    return error;
  }
};

}  // namespace venturi::loader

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
#define WORDS_11(T) WORDS_10(T), T w11
#define WORDS_12(T) WORDS_11(T), T w12
#define THIRTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, ...) m
#define WORDS(T, ...)                                                                       \
  THIRTEENTH(__VA_ARGS__, WORDS_12, WORDS_11, WORDS_10, WORDS_9, WORDS_8, WORDS_7, WORDS_6, \
             WORDS_5, WORDS_4, WORDS_3, WORDS_2, WORDS_1, )                                 \
  (T)

// `entry` is a value, in parentheses for the sake of its commas.
#define EXPORT(name, entry, ...)                                                  \
  extern "C" [[gnu::visibility("default")]] Word name(WORDS(Word, __VA_ARGS__)) { \
    return jump<decltype(entry)>(WORDS(, __VA_ARGS__));                           \
  }                                                                               \
  [[gnu::section("venturi_exports"), gnu::used,                                   \
    gnu::aligned(alignof(Export))]] constinit Export export_of_##name{            \
      #name, [] {                                                                 \
        Word (*const function)(WORDS(Word, __VA_ARGS__)) = jump<decltype(entry)>; \
        return resolve_export(#name, reinterpret_cast<void*>(function));          \
      }};

#define EXPORT_PLAIN(name, in_backend, ...) EXPORT(name, (Plain<#name, #in_backend>{}), __VA_ARGS__)

#define IN_EACH_MANGLING(X, lower, UPPER, ...) \
  X(lower, __VA_ARGS__) X(lower##_, __VA_ARGS__) X(lower##__, __VA_ARGS__) X(UPPER, __VA_ARGS__)

#define IN_FORTRAN(X, lower, UPPER, ...)         \
  IN_EACH_MANGLING(X, lower, UPPER, __VA_ARGS__) \
  IN_EACH_MANGLING(X, lower##_f08, UPPER##_F08, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
