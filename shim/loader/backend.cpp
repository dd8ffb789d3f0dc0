// Nothing here takes a lock, which could deadlock against the loader's. Threads that race through
// their first calls repeat the same steps and get the same answers.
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
#include "shim/loader/first_rank.h"
#include "shim/loader/loaded_objects.h"

namespace venturi::loader {
namespace {

struct Family {
  const char* backend;
  /// The family's mpi.h refers to this symbol, so every library with its ABI defines it.
  const char* hallmark;
};

constexpr std::array families{Family{"mpich", "MPIR_Dup_fn"},
                              Family{"openmpi", "ompi_mpi_comm_world"}};

std::atomic<BackendLookup> chosen_backend{nullptr};
std::atomic_flag has_spoken;

void* no_backend(const char* /*name*/) { return nullptr; }

Dl_info object_of(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

Dl_info this_library() { return object_of(&chosen_backend); }

BackendLookup forward_all(const char* cause, const char* detail) {
  if (!has_spoken.test_and_set()) {
    std::fprintf(stderr, "venturi: %s %s; all calls go to the MPI unchanged\n", cause, detail);
  }
  return no_backend;
}

/// All ranks would say the same, so only the first does.
BackendLookup not_built_for(const Dl_info& mpi) {
  return is_first_rank() ? forward_all("not built for the MPI in", mpi.dli_fname) : no_backend;
}

/// The hallmark must be in the MPI library itself. One that only depends on such a library, like
/// an ABI translator, has handles of its own.
const Family* family_of(const Dl_info& mpi, void* handle) {
  for (const Family& family : families) {
    const void* hallmark = dlsym(handle, family.hallmark);
    if (hallmark != nullptr && object_of(hallmark).dli_fbase == mpi.dli_fbase) return &family;
  }
  return nullptr;
}

/// False if this family's back end is not beside the real file of this library.
bool locate_backend(const Family& family, Path& path) {
  // The loader's origin stays right after a chdir, where a relative LD_PRELOAD would not.
  const char* loaded_as = this_library().dli_fname;
  void* self = dlopen(loaded_as, RTLD_LAZY | RTLD_NOLOAD);
  Path folder;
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

BackendLookup load_backend(const Dl_info& mpi) {
  void* handle = dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  const Family* family = handle == nullptr ? nullptr : family_of(mpi, handle);
  Path path;
  if (family == nullptr || !locate_backend(*family, path)) return not_built_for(mpi);

  // A back end links no MPI: it takes this one's functions from the global scope, and lazily,
  // since an older MPI lacks the `_c` ones.
  dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* backend = dlopen(path.data(), RTLD_LAZY | RTLD_LOCAL);
  void* symbol = backend == nullptr ? nullptr : dlsym(backend, backend_symbol);
  if (symbol == nullptr) return forward_all("cannot load", dlerror());

  // One rank's MPI_Bcast_c matches another's MPI_Bcast, so it is both forms or neither.
  const auto lookup = reinterpret_cast<BackendLookup>(symbol);
  const bool misses_large_counts =
      dlsym(handle, "PMPI_Bcast_c") != nullptr && lookup("MPI_Bcast_c") == nullptr;
  return misses_large_counts ? not_built_for(mpi) : lookup;
}

}  // namespace

void* find_in_backend(const char* name) {
  BackendLookup lookup = chosen_backend.load();
  if (lookup == nullptr) {
    // Some profilers define PMPI_Init too, but none this. Serial stubs have no PMPI at all.
    const void* in_mpi = find_definition("PMPI_Comm_rank", [](void*) { return true; });
    if (in_mpi != nullptr) chosen_backend = lookup = load_backend(object_of(in_mpi));
    dlerror();
  }
  return lookup == nullptr ? nullptr : lookup(name);
}

void* find_next(const char* symbol) {
  void* next = dlsym(RTLD_NEXT, symbol);
  if (next == nullptr) {
    // Look outside the global scope, but not before this library: a profiler there may be the
    // caller.
    bool past_this_library = false;
    next = find_definition(symbol, [&past_this_library](void* definition) {
      const bool is_ours = object_of(definition).dli_fbase == this_library().dli_fbase;
      past_this_library |= is_ours;
      return past_this_library && !is_ours;
    });
  }
  if (next == nullptr) {
    std::fprintf(stderr, "venturi: %s was called, but no loaded library defines it\n", symbol);
    _exit(127);
  }
  dlerror();
  return next;
}

}  // namespace venturi::loader
