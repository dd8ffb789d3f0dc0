// What the functions that take the place of MPI's own are made of.
#pragma once

#include "shim/bindings/guard.h"
#include "shim/bindings/rebinding.h"
#include "shim/runtime/recorder.h"
#include "shim/sends/process_state.h"

namespace venturi {

inline bool is_recording() { return p2p::process.recording.load(std::memory_order_relaxed); }

/// Counts the time since `start` in the report.
void record_time(Activity activity, Recorder::Clock::time_point start) noexcept;

/// Runs `call`, and counts its time if there is a report.
template <class Call>
int timed(Activity activity, Call call) {
  if (!is_recording()) return call();
  const Recorder::Clock::time_point start = Recorder::Clock::now();
  const int result = call();
  record_time(activity, start);
  return result;
}

/// For a call that needs more than a jump to MPI. Not inline, so that the others need no frame.
template <class Call>
[[gnu::noinline]] int attend(MPI_Comm comm, Call call) {
  return guarded(comm, call);
}

/// Also counts its time. A send has a row of its own.
template <class Call>
int attend(Activity activity, MPI_Comm comm, Call call) {
  return attend(comm, [&] { return timed(activity, call); });
}

/// An entry point that gives `implementation` the MPI's own function before its arguments. `Name`
/// tells apart the entry points that share an implementation, as each has its own original.
template <class Name, auto implementation>
struct Entry;

template <class Name, class Native, class... Arguments, int (*implementation)(Native, Arguments...)>
struct Entry<Name, implementation> {
  static Replacement named(std::string_view name) {
    return {name, reinterpret_cast<void*>(&call), &original};
  }

 private:
  static int call(Arguments... arguments) {
    return implementation(reinterpret_cast<Native>(original), arguments...);
  }
  static inline void* original;
};

}  // namespace venturi
