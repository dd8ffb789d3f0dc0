// Keeps an object with one of the user's communicators. Handles are reused after a free, so only an
// attribute can do that. Duplicates do not inherit it.
#pragma once

#include <mpi.h>

#include <memory>

#include "shim/errors.h"

namespace venturi {

template <class Value>
class Attribute {
 public:
  /// Null if there is none yet.
  static Value* find(MPI_Comm comm) {
    void* value = nullptr;
    int found = 0;
    check_raised(PMPI_Comm_get_attr(comm, key(), static_cast<void*>(&value), &found));
    return found != 0 ? static_cast<Value*>(value) : nullptr;
  }

  /// Makes it from `arguments` if there is none yet.
  template <class... Arguments>
  static Value& get(MPI_Comm comm, Arguments&... arguments) {
    if (Value* known = find(comm)) return *known;
    auto made = std::make_unique<Value>(arguments...);
    check_raised(PMPI_Comm_set_attr(comm, key(), made.get()));
    return *made.release();
  }

  static void erase(MPI_Comm comm) {
    if (find(comm) != nullptr) check_raised(PMPI_Comm_delete_attr(comm, key()));
  }

 private:
  static int key() {
    static const int key = [] {
      const auto on_delete = [](MPI_Comm, int, void* value, void*) {
        const std::unique_ptr<Value> owned(static_cast<Value*>(value));
        return static_cast<int>(MPI_SUCCESS);
      };
      int created = MPI_KEYVAL_INVALID;
      check_raised(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &created, nullptr));
      return created;
    }();
    return key;
  }
};

}  // namespace venturi
