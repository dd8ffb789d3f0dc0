#include "shim/loader/thread_level.h"

#include <algorithm>
#include <atomic>
#include <climits>

#include "shim/loader/backend.h"
#include "shim/loader/environment.h"
#include "shim/loader/family.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

// The same in all ABIs.
constexpr int single = 0;

std::atomic<int> highest_visible = INT_MAX;

/// Only where a back end is loaded, and so the ABI is known.
int multiple() { return family_of(find_mpi())->thread_multiple; }

/// Either MPI lets a variable choose the level of plain MPI_Init, and the program may rely on that.
constexpr std::array level_variables{"MPIR_CVAR_DEFAULT_THREAD_LEVEL", "OMPI_MPI_THREAD_LEVEL"};

bool variable_chooses_level() {
  return std::ranges::any_of(level_variables,
                             [](const char* name) { return !setting(name).empty(); });
}

bool variable_chooses_multiple() {
  return std::ranges::any_of(level_variables, [](const char* name) {
    return setting_is(name, "MPI_THREAD_MULTIPLE") || setting_is(name, "3");
  });
}

}  // namespace

ThreadLevel::ThreadLevel(std::string_view symbol, std::span<const Word> arguments) {
  const auto may_raise = reinterpret_cast<bool (*)()>(find_in_backend("may_raise_thread_level"));
  if (may_raise == nullptr) return;
  bool asks_for_multiple = false;
  if (symbol.ends_with("MPI_Init_thread")) {
    required_ = static_cast<int>(arguments[2]);
    provided_ = reinterpret_cast<int*>(arguments[3]);
    asks_for_multiple = required_ == multiple();
  } else if (symbol.ends_with("MPI_Init")) {
    required_ = variable_chooses_level() ? multiple() : single;
    asks_for_multiple = variable_chooses_multiple();
  } else {
    return;
  }
  if (required_ < single || required_ > multiple() || !(asks_for_multiple || may_raise())) return;
  argc_ = arguments[0];
  argv_ = arguments[1];
  init_thread_ = reinterpret_cast<decltype(init_thread_)>(
      find_next(symbol.starts_with('P') ? "PMPI_Init_thread" : "MPI_Init_thread"));
}

Word ThreadLevel::initialise() {
  int level = single;
  const int result = init_thread_(argc_, argv_, multiple(), &level);
  initialised_ = result == 0;
  if (initialised_ && provided_ != nullptr) *provided_ = std::min(level, required_);
  return result;
}

void ThreadLevel::hide() const {
  if (initialised_) highest_visible = required_;
}

int visible_thread_level(int level) { return std::min(level, highest_visible.load()); }

}  // namespace venturi::loader
