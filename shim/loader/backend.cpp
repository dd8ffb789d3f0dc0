// Nothing here takes a lock, which could deadlock against the dynamic linker's. Threads that race
// through their first calls repeat the same steps and get the same answers.
#include "shim/loader/backend.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <climits>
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
    // Unlike fprintf to stderr, this keeps no buffer of 8 KiB on the stack.
    dprintf(STDERR_FILENO, "venturi: %s %s; all calls go to the MPI unchanged\n", cause, detail);
  }
  return no_backend;
}

/// All ranks would say the same, so only the first does.
BackendLookup not_built_for(const char* mpi) {
  return is_first_rank() ? forward_all("not built for the MPI in", mpi) : no_backend;
}

template <class... Parts>
Malloced<char> formatted(const char* format, Parts... parts) {
  char* text = nullptr;
  return Malloced<char>(asprintf(&text, format, parts...) < 0 ? nullptr : text);
}

/// The real file of this library, or null.
Malloced<char> locate_loader() {
  // The dynamic linker's origin stays right after a chdir, where a relative LD_PRELOAD would not.
  const char* loaded_as = this_library().dli_fname;
  void* self = dlopen(loaded_as, RTLD_LAZY | RTLD_NOLOAD);
  const Malloced<char> origin(static_cast<char*>(std::malloc(PATH_MAX)));
  if (self == nullptr || !origin || dlinfo(self, RTLD_DI_ORIGIN, origin.get()) != 0) return nullptr;
  const Malloced<char> path = formatted("%s/%s", origin.get(), basename(loaded_as));
  return Malloced<char>(path ? realpath(path.get(), nullptr) : nullptr);
}

/// Null if this family's back end is not beside this library.
Malloced<char> locate_backend(const Family& family) {
  const Malloced<char> folder = locate_loader();
  if (!folder) return nullptr;
  *std::strrchr(folder.get(), '/') = '\0';
  const bool in_build_tree = std::string_view(folder.get()).ends_with("/shim/loader");
  Malloced<char> path = formatted("%s/%s/libventuri-%s.so", folder.get(),
                                  in_build_tree ? ".." : "venturi", family.backend);
  return path && access(path.get(), F_OK) == 0 ? std::move(path) : nullptr;
}

BackendLookup load_backend(const char* mpi) {
  const Family* family = family_of(mpi);
  const Malloced<char> path = family == nullptr ? nullptr : locate_backend(*family);
  if (!path) return not_built_for(mpi);

  // A back end links no MPI: it takes this one's functions from the global scope, and lazily,
  // since an older MPI lacks the `_c` ones.
  dlopen(mpi, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* backend = dlopen(path.get(), RTLD_LAZY | RTLD_LOCAL);
  void* symbol = backend == nullptr ? nullptr : dlsym(backend, backend_symbol);
  if (symbol == nullptr) return forward_all("cannot load", dlerror());

  // One rank's MPI_Bcast_c matches another's MPI_Bcast, so it is both forms or neither.
  const auto lookup = reinterpret_cast<BackendLookup>(symbol);
  const bool misses_large_counts =
      own_definition(mpi, "PMPI_Bcast_c") != nullptr && lookup("MPI_Bcast_c") == nullptr;
  return misses_large_counts ? not_built_for(mpi) : lookup;
}

/// A serial program may link a stub of MPI, and have a real one only through some library.
bool runs_on_stub() {
  return (is_in_stub(find_next("MPI_Init")) || is_in_stub(find_next("mpi_init_"))) &&
         !mpi_was_initialised();
}

}  // namespace

void* find_in_backend(const char* name) {
  BackendLookup lookup = chosen_backend.load();
  if (lookup == nullptr) {
    const char* mpi = find_mpi();
    if (mpi == nullptr || runs_on_stub()) return nullptr;
    chosen_backend = lookup = is_off() || is_later_copy() ? no_backend : load_backend(mpi);
    dlerror();
  }
  return lookup(name);
}

}  // namespace venturi::loader
