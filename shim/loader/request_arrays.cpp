// A request can end in many calls, not all of which come here. So none is watched: each new request
// frees the arrays of some earlier ones that have provably ended.
#include "shim/loader/request_arrays.h"

#include <pthread.h>

#include <new>
#include <optional>
#include <utility>

#include "shim/loader/family.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

struct Request {
  Word handle;
  /// Only where handles are pointers. Those that are ints come from a pool, and soon recur.
  std::optional<int> fortran_handle;

  static Request at(const void* place) {
    if (!family_of_loaded_mpi()->handles_are_pointers) return {*static_cast<const int*>(place)};
    const Word handle = *static_cast<const Word*>(place);
    return {handle, call_mpi<"PMPI_Request_c2f">(handle)};
  }

  /// MPI gives a handle out again only after its request has ended. Open MPI also forgets the
  /// Fortran handle then, and translating an unknown one is harmless.
  [[nodiscard]] bool has_ended_before(const Request& newer) const {
    return handle == newer.handle ||
           (fortran_handle && call_mpi<"PMPI_Request_f2c", Word>(*fortran_handle) != handle);
  }
};

struct Kept {
  Request request;
  NarrowArrays arrays;
  Kept* next;
};

/// A hash table by handle. It is never destroyed, since MPI may still be called during exit.
std::array<Kept*, 61> buckets;
pthread_mutex_t buckets_mutex = PTHREAD_MUTEX_INITIALIZER;

void free_ended(Kept*& bucket, const Request& newer) {
  for (Kept** link = &bucket; *link != nullptr;) {
    if ((*link)->request.has_ended_before(newer)) {
      const Malloced<Kept> ended(std::exchange(*link, (*link)->next));
      std::destroy_at(ended.get());
    } else {
      link = &(*link)->next;
    }
  }
}

}  // namespace

void keep_with_request(NarrowArrays arrays, const void* request) {
  if (std::ranges::all_of(arrays, [](const auto& array) { return array == nullptr; })) return;
  void* const memory = std::malloc(sizeof(Kept));
  if (memory == nullptr) {
    // The call is under way, so the arrays must stay even if they can never be freed.
    for (Malloced<int>& array : arrays) static_cast<void>(array.release());
    return;
  }
  const Request newest = Request::at(request);
  Kept*& bucket = buckets[static_cast<std::size_t>(newest.handle) % buckets.size()];
  pthread_mutex_lock(&buckets_mutex);
  free_ended(bucket, newest);
  bucket = new (memory) Kept{newest, std::move(arrays), bucket};
  pthread_mutex_unlock(&buckets_mutex);
}

}  // namespace venturi::loader
