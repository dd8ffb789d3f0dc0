// Finds the definitions that lie behind this library. None of these leaves an error for dlerror.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>

namespace venturi::loader {

/// A symbol's name as a template argument.
template <std::size_t size>
struct Symbol {
  constexpr Symbol(const char (&text)[size]) { std::copy_n(text, size, name.begin()); }
  constexpr operator const char*() const { return name.data(); }

  std::array<char, size> name{};
};

Dl_info this_library();

/// Whether another installation's libventuri.so comes before this one, and so is the one to act.
bool is_later_copy();

/// The definition of `symbol` that the program would call without Venturi, or null.
void* find_next(const char* symbol);

/// For a `symbol` that Venturi does not export. Null if no loaded library does either.
void* find_anywhere(const char* symbol);

/// Whether `definition` belongs to a serial stub of MPI.
bool is_in_stub(const void* definition);

/// Gives `definition` back. If it is null, stops the process as the dynamic linker would.
void* require(void* definition, const char* symbol);

/// Calls a function that the MPI must have.
template <Symbol symbol, class Result = int, class... Arguments>
Result call_mpi(Arguments... arguments) {
  static std::atomic<void*> function;
  if (function.load() == nullptr) function = require(find_anywhere(symbol), symbol);
  return reinterpret_cast<Result (*)(Arguments...)>(function.load())(arguments...);
}

}  // namespace venturi::loader
