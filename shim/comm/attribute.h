// Keeps an object with one of the user's communicators. Handles are reused after a free, so only an
// attribute can do that. Duplicates do not inherit it.
#pragma once

#include <mpi.h>

#include <memory>

#include "shim/comm/attribute_snapshot.h"
#include "shim/errors.h"

namespace venturi {

/// A Value may have an `on_delete()`, which is called while the communicator is still valid.
template <class Value>
class Attribute {
 public:
  /// Null if there is none yet.
  static Value* find(MPI_Comm comm) {
    AttributeSnapshot* const snapshot = AttributeSnapshot::of(comm);
    const AttributeValue* const value =
        snapshot != nullptr ? &(*snapshot)[key()] : find_attribute(comm, key());
    return value != nullptr ? static_cast<Value*>(value->get()) : nullptr;
  }

  /// Makes it from `arguments` if there is none yet.
  template <class... Arguments>
  static Value& get(MPI_Comm comm, Arguments&... arguments) {
    if (Value* known = find(comm)) return *known;
    const auto made = std::make_shared<Value>(arguments...);
    if (AttributeSnapshot* const snapshot = AttributeSnapshot::of(comm)) {
      (*snapshot)[key()] = made;
    } else {
      set_attribute(comm, key(), made);
    }
    return *made;
  }

  static void erase(MPI_Comm comm) {
    if (find(comm) != nullptr) check_raised(PMPI_Comm_delete_attr(comm, key()));
  }

 private:
  static int key() {
    static const int key = create_attribute_key([](MPI_Comm, int, void* value, void*) {
      const std::unique_ptr<AttributeValue> owned(static_cast<AttributeValue*>(value));
      if constexpr (requires(Value & kept) { kept.on_delete(); }) {
        static_cast<Value*>(owned->get())->on_delete();
      }
      return static_cast<int>(MPI_SUCCESS);
    });
    return key;
  }
};

}  // namespace venturi
