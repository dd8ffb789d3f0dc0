// Which MPI implements the ABI that this back end was built for.
#pragma once

#include <mpi.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace venturi {

inline std::string library_version() {
  std::vector<char> text(MPI_MAX_LIBRARY_VERSION_STRING + 1);
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  return text.data();
}

/// Any MPI may be behind the standard ABI, whichever lent its header to the build.
inline bool is_open_mpi() {
#if defined(OPEN_MPI)
  return true;
#elif defined(MPICH)
  return false;
#else
  static const bool answer = library_version().starts_with("Open MPI");
  return answer;
#endif
}

inline bool is_open_mpi_4_or_older() {
  constexpr std::string_view prefix = "Open MPI v";
  return is_open_mpi() && std::strtol(library_version().c_str() + prefix.size(), nullptr, 10) <= 4;
}

}  // namespace venturi
