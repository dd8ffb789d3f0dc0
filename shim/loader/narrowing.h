// Turns the arguments of a `_c` form into those of the plain form, for an MPI that has only that.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "algorithms/collectives.h"
#include "shim/loader/malloced.h"

namespace venturi::loader {

/// Handles are integers in one MPI and pointers in another, but every argument of the exported
/// functions travels in one integer register or stack slot.
using Word = std::intptr_t;
static_assert(sizeof(Word) == sizeof(std::int64_t), "an MPI_Count must fit in one word");

/// Owns the narrow copy of an array, at the position of its parameter.
using NarrowArrays = std::array<Malloced<int>, Signature::longest>;

/// Rewrites `arguments`. Gives zero, or an error code that has been raised on the communicator.
int narrow(Collective collective, std::span<Word> arguments, NarrowArrays& arrays);

/// For a form of which the MPI has no kind at all. Raises an error, and gives its code.
int refuse(Collective collective, Word comm);

}  // namespace venturi::loader
