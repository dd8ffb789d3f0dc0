// Our attributes as MPI holds them, and a copy for the time in which it deletes them. The program's
// delete callbacks may still communicate then, but MPICH's list of attributes is half freed.
#pragma once

#include <mpi.h>

#include <map>
#include <memory>

namespace venturi {

using AttributeValue = std::shared_ptr<void>;

/// MPI passes `on_delete` an AttributeValue that was made with `new`.
int create_attribute_key(MPI_Comm_delete_attr_function* on_delete);
/// Null if there is none.
const AttributeValue* find_attribute(MPI_Comm comm, int key);
void set_attribute(MPI_Comm comm, int key, AttributeValue value);

/// Stands in for a communicator's attributes, on this thread and for as long as it lives.
class AttributeSnapshot {
 public:
  explicit AttributeSnapshot(MPI_Comm comm);
  ~AttributeSnapshot();
  AttributeSnapshot(const AttributeSnapshot&) = delete;
  AttributeSnapshot& operator=(const AttributeSnapshot&) = delete;

  /// Null if there is none.
  static AttributeSnapshot* of(MPI_Comm comm);

  AttributeValue& operator[](int key) { return values_[key]; }

 private:
  MPI_Comm comm_;
  /// A delete callback may free another communicator.
  AttributeSnapshot* outer_;
  std::map<int, AttributeValue> values_;
};

}  // namespace venturi
