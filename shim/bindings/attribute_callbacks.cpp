#include "shim/bindings/attribute_callbacks.h"

#include <algorithm>

#include "shim/bindings/address.h"
#include "shim/collectives/nonblocking/start.h"
#include "shim/implementation.h"
#include "shim/progress/service.h"

namespace venturi {
namespace {

using nonblocking::Service;

/// The keys of all attributes that have been set, since MPI cannot list those of a communicator.
/// The ones of MPI_COMM_SELF are in the order in which the standard has them deleted.
class Keys {
 public:
  // Never destroyed: MPI_Finalize may run while the process exits.
  static Keys& instance() {
    static Keys& keys = *new Keys;
    return keys;
  }

  void add(int key, bool on_self) {
    const std::lock_guard lock(mutex_);
    if (!on_self && std::ranges::count(keys_, key) != 0) return;
    std::erase(keys_, key);
    keys_.insert(keys_.begin(), key);
  }

  std::vector<int> newest_first() {
    const std::lock_guard lock(mutex_);
    return keys_;
  }

 private:
  std::mutex mutex_;
  std::vector<int> keys_;
};

int delete_attributes(MPI_Comm comm) {
  for (const int key : Keys::instance().newest_first()) {
    void* value = nullptr;
    int found = 0;
    PMPI_Comm_get_attr(comm, key, static_cast<void*>(&value), &found);
    const int result = found != 0 ? PMPI_Comm_delete_attr(comm, key) : MPI_SUCCESS;
    if (result != MPI_SUCCESS) return result;
  }
  return MPI_SUCCESS;
}

int fortran_self() {
#ifdef MPI_ABI_VERSION
  return PMPI_Comm_toint(MPI_COMM_SELF);
#else
  return PMPI_Comm_c2f(MPI_COMM_SELF);
#endif
}

int around_set_attr(decltype(&MPI_Comm_set_attr) next, MPI_Comm comm, int key, void* value) {
  const int result = next(comm, key, value);
  if (result == MPI_SUCCESS) Keys::instance().add(key, comm == MPI_COMM_SELF);
  return result;
}

void around_fortran_set_attr(void (*next)(const int*, const int*, void*, int*), const int* comm,
                             const int* key, void* value, int* optional_error) {
  next(comm, key, value, optional_error);
  if (optional_error == nullptr || *optional_error == MPI_SUCCESS) {
    Keys::instance().add(*key, *comm == fortran_self());
  }
}

int around_finalize(decltype(&MPI_Finalize) next) {
  if (nonblocking::Worker::of_process() == nullptr) return next();
  const int result = delete_attributes(MPI_COMM_SELF);
  Service::stop();
  return result == MPI_SUCCESS ? next() : result;
}

}  // namespace

void* find_attribute_wrapper(std::string_view name) {
  void* wrapper = nullptr;
  if (name == "around_set_attr") wrapper = address(around_set_attr);
  if (name == "around_fortran_set_attr") wrapper = address(around_fortran_set_attr);
  if (name == "around_finalize") wrapper = address(around_finalize);
  return wrapper != nullptr && !is_open_mpi() ? wrapper : nullptr;
}

int delete_attributes_before_free(MPI_Comm comm) {
  // MPI refuses to free the predefined ones.
  if (comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF) return MPI_SUCCESS;
  return nonblocking::has_queue(comm) && !is_open_mpi() ? delete_attributes(comm) : MPI_SUCCESS;
}

}  // namespace venturi
