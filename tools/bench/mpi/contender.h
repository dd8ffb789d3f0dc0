// An implementation of the collectives: MPI's own, Venturi's or a peer's.
#pragma once

#include <mpi.h>

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "tools/bench/case.h"
#include "tools/bench/layout.h"
#include "tools/bench/mpi/datatypes.h"

namespace venturi::bench {

/// A rank's sleep between the start of a nonblocking call and the wait for it.
struct Pause {
  std::chrono::duration<double> length{};
  /// What the sleeps really took, summed.
  std::chrono::duration<double> slept{};
};

struct Arguments {
  const Case& measured;
  const Layout& layout;
  const Strips& sent;
  const Strips& received;
  int rank = 0;
  void* input = nullptr;
  void* output = nullptr;
  MPI_Comm communicator = MPI_COMM_NULL;
  /// May be other than the case's.
  Form form = Form::blocking;
  Pause& pause;
};

class Contender {
 public:
  static Contender native() { return {nullptr, "PMPI_"}; }
  static Contender venturi() { return {nullptr, "MPI_"}; }
  /// A library that exports some of peer_Bcast, peer_Reduce and so on. Throws if it cannot be had.
  static Contender peer(const std::string& path);

  /// Makes the call so many times and returns the last status. Empty if the contender lacks it.
  using Calls = std::function<int(int times)>;
  [[nodiscard]] Calls bind(const Arguments& arguments) const;

 private:
  Contender(void* library, std::string prefix) : library_(library), prefix_(std::move(prefix)) {}

  /// By the end of its name, such as "Bcast".
  [[nodiscard]] void* find(std::string_view function) const;

  /// Null for the whole process, as in RTLD_DEFAULT.
  void* library_;
  std::string prefix_;
};

}  // namespace venturi::bench
