#include "shim/errors.h"

#include <new>
#include <stdexcept>

#include "shim/log.h"

namespace venturi {

int error_code_for(const std::exception& failure) noexcept {
  if (const auto* error = dynamic_cast<const MpiError*>(&failure)) return error->code;
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return MPI_ERR_NO_MEM;
  say(failure.what());
  const bool too_long = dynamic_cast<const std::length_error*>(&failure) != nullptr;
  return too_long ? MPI_ERR_TRUNCATE : MPI_ERR_INTERN;
}

}  // namespace venturi
