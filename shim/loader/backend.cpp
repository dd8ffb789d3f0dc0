// Nothing here takes a lock, which could deadlock against the dynamic linker's. Threads that race
// through their first calls repeat the same steps and get the same answers.
#include "shim/loader/backend.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "shim/loader/backend_symbol.h"
#include "shim/loader/environment.h"
#include "shim/loader/family.h"
#include "shim/loader/first_rank.h"
#include "shim/loader/loaded_objects.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

std::atomic<BackendLookup> chosen_backend{nullptr};
std::atomic_flag has_spoken;

void* no_backend(const char* /*name*/) { return nullptr; }

BackendLookup forward_all(const char* cause, const char* detail) {
  if (!has_spoken.test_and_set()) {
    std::fprintf(stderr, "venturi: %s %s; all calls go to the MPI unchanged\n", cause, detail);
  }
  return no_backend;
}

/// All ranks would say the same, so only the first does.
BackendLookup not_built_for(const char* mpi) {
  return is_first_rank() ? forward_all("not built for the MPI in", mpi) : no_backend;
}

/// False if this family's back end is not beside the real file of this library.
bool locate_backend(const Family& family, FilePath& path) {
  // The dynamic linker's origin stays right after a chdir, where a relative LD_PRELOAD would not.
  const char* loaded_as = this_library().dli_fname;
  void* self = dlopen(loaded_as, RTLD_LAZY | RTLD_NOLOAD);
  FilePath folder;
  if (self == nullptr || dlinfo(self, RTLD_DI_ORIGIN, folder.data()) != 0) return false;
  const auto set_path = [&path](const char* format, auto... parts) {
    return std::snprintf(path.data(), path.size(), format, parts...) < PATH_MAX;
  };
  if (!set_path("%s/%s", folder.data(), basename(loaded_as))) return false;
  if (realpath(path.data(), folder.data()) == nullptr) return false;
  *std::strrchr(folder.data(), '/') = '\0';
  const bool in_build_tree = std::string_view(folder.data()).ends_with("/shim/loader");
  return set_path("%s/%s/libventuri-%s.so", folder.data(), in_build_tree ? ".." : "venturi",
                  family.backend) &&
         access(path.data(), F_OK) == 0;
}

BackendLookup load_backend(const char* mpi) {
  const Family* family = family_of(mpi);
  FilePath path;
  if (family == nullptr || !locate_backend(*family, path)) return not_built_for(mpi);

  // A back end links no MPI: it takes this one's functions from the global scope, and lazily,
  // since an older MPI lacks the `_c` ones.
  dlopen(mpi, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* backend = dlopen(path.data(), RTLD_LAZY | RTLD_LOCAL);
  void* symbol = backend == nullptr ? nullptr : dlsym(backend, backend_symbol);
  if (symbol == nullptr) return forward_all("cannot load", dlerror());

  // One rank's MPI_Bcast_c matches another's MPI_Bcast, so it is both forms or neither.
  const auto lookup = reinterpret_cast<BackendLookup>(symbol);
  const bool misses_large_counts =
      own_definition(mpi, "PMPI_Bcast_c") != nullptr && lookup("MPI_Bcast_c") == nullptr;
  return misses_large_counts ? not_built_for(mpi) : lookup;
}

}  // namespace

void* find_in_backend(const char* name) {
  BackendLookup lookup = chosen_backend.load();
  if (lookup == nullptr) {
    const char* mpi = find_mpi();
    if (mpi == nullptr) return nullptr;
    chosen_backend = lookup = is_off() || is_later_copy() ? no_backend : load_backend(mpi);
    dlerror();
  }
  return lookup(name);
}

}  // namespace venturi::loader
