// Nonblocking collectives need MPI_THREAD_MULTIPLE. The program still sees the level that it asked
// for.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "shim/loader/narrowing.h"

namespace venturi::loader {

/// For one call of a form of MPI_Init. Fortran's forms lead to a C form, which raises the level.
class ThreadLevel {
 public:
  ThreadLevel(std::string_view symbol, std::span<const Word> arguments);

  [[nodiscard]] bool is_raised() const { return init_thread_ != nullptr; }
  /// Instead of the program's call.
  Word initialise();
  /// When the back end has seen the true level.
  void hide() const;

 private:
  int (*init_thread_)(Word argc, Word argv, int required, int* provided) = nullptr;
  Word argc_ = 0;
  Word argv_ = 0;
  int required_ = 0;
  int* provided_ = nullptr;
  bool initialised_ = false;
};

/// What the program is told of MPI's true `level`.
int visible_thread_level(int level);

}  // namespace venturi::loader
