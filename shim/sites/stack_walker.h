// Visits the program's callers of the MPI call that this thread is in.
#pragma once

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "shim/sites/module.h"

namespace venturi {

/// Keeps a `Note` for each return address, so that a walk costs little more than the unwinder. Any
/// thread may use it.
template <class Note>
class StackWalker {
 public:
  /// Makes the note on a return address in a module. One thread calls it at a time.
  using Describe = std::function<Note(Module&, std::uintptr_t return_address)>;

  explicit StackWalker(Describe describe) : describe_(std::move(describe)) {}

  /// Gives `visit` the depth and the note of each of up to `deepest_caller` callers, innermost
  /// first, while it returns true. It may start again from the innermost. Code in no module, such
  /// as a JIT compiler's, ends the stack.
  template <class Visit>
  [[gnu::always_inline]] void walk(Visit visit) {
    const std::lock_guard lock(mutex_);
    forget_if_any_was_unloaded();
    struct Walk {
      StackWalker& walker;
      Visit& visit;
      std::size_t depth = 0;
      std::uintptr_t unknown = 0;
    };
    const auto step = [](_Unwind_Context* frame, void* state) {
      Walk& walk = *static_cast<Walk*>(state);
      // A frame that a signal interrupted has the address of its instruction, not of the next.
      int interrupted = 0;
      std::uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
      address += interrupted;
      const auto found = walk.walker.notes_.find(address);
      if (found == walk.walker.notes_.end()) {
        walk.unknown = address;
        return _URC_END_OF_STACK;
      }
      const std::optional<Note>& note = found->second;
      const bool goes_on =
          !note || (walk.visit(walk.depth, *note) && ++walk.depth < deepest_caller);
      return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    // A new address is looked up outside the unwinder, whose frames take much of a small stack.
    for (;;) {
      Walk walk{*this, visit};
      _Unwind_Backtrace(step, &walk);
      if (walk.unknown == 0 || !learn(walk.unknown)) return;
    }
  }

 private:
  /// Another module may since have been loaded at the same address.
  void forget_if_any_was_unloaded() {
    unsigned long long unloads = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* first, std::size_t, void* count) {
          *static_cast<unsigned long long*>(count) = first->dlpi_subs;
          return 1;
        },
        &unloads);
    if (std::exchange(unloads_, unloads) == unloads) return;
    notes_.clear();
    modules_.clear();
  }

  /// False if it is in no module.
  [[gnu::noinline]] bool learn(std::uintptr_t return_address) {
    const auto* const call = reinterpret_cast<const void*>(return_address - 1);
    auto module = std::ranges::find_if(modules_, [&](const Module& m) { return m.contains(call); });
    if (module == modules_.end()) {
      std::optional<DynamicSection> holder;
      any_loaded_object([&](const DynamicSection& object) {
        if (object.contains(call)) holder = object;
        return holder.has_value();
      });
      if (!holder) return false;
      module = modules_.emplace(modules_.end(), *holder);
    }
    std::optional<Note> note;
    if (!module->is_part_of_mpi()) note = describe_(*module, return_address);
    notes_.emplace(return_address, std::move(note));
    return true;
  }

  Describe describe_;
  std::mutex mutex_;
  unsigned long long unloads_ = 0;
  std::list<Module> modules_;
  /// Nothing for a frame that is no caller.
  std::unordered_map<std::uintptr_t, std::optional<Note>> notes_;
};

}  // namespace venturi
