// Agreement on the user's own communicator, before there is a private one.
#pragma once

#include <mpi.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace venturi {

/// Waits for the request without holding a core that its peers may need. Every so often after
/// `patience`, asks `go_on` whether to wait further; false if that said no.
bool wait_politely(MPI_Request& request, std::chrono::seconds patience,
                   const std::function<bool()>& go_on);

/// Replaces each value by its maximum over all ranks, of both groups if there are two.
void agree_on_maximum(MPI_Comm comm, bool inter, std::span<std::int64_t> values);

/// True on all ranks if it was on all.
bool all_agree(MPI_Comm comm, bool inter, bool mine);

struct Greeting {
  bool all_counting = false;
  /// A hint only: MPI decides what a node is.
  bool one_host_name = false;
};

/// A communicator's first exchange: stops the job unless all ranks have the same `settings`. It is
/// nonblocking, so a rank without the library cannot take it for a collective of its own.
Greeting shake_hands(MPI_Comm comm, bool inter, const std::string& settings, bool counting);

}  // namespace venturi
