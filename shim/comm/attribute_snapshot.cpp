#include "shim/comm/attribute_snapshot.h"

#include <atomic>
#include <tuple>

#include "shim/errors.h"

namespace venturi {
namespace {

/// Never freed, since communicators may be freed while the process exits.
struct KeyList {
  int key = MPI_KEYVAL_INVALID;
  const KeyList* next = nullptr;
};

std::atomic<const KeyList*> created_keys;
thread_local AttributeSnapshot* innermost_snapshot = nullptr;

}  // namespace

int create_attribute_key(MPI_Comm_delete_attr_function* on_delete) {
  auto first = std::make_unique<KeyList>();
  check_raised(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &first->key, nullptr));
  while (!created_keys.compare_exchange_weak(first->next, first.get())) {
  }
  return first.release()->key;
}

const AttributeValue* find_attribute(MPI_Comm comm, int key) {
  void* value = nullptr;
  int found = 0;
  check_raised(PMPI_Comm_get_attr(comm, key, static_cast<void*>(&value), &found));
  return found != 0 ? static_cast<const AttributeValue*>(value) : nullptr;
}

void set_attribute(MPI_Comm comm, int key, AttributeValue value) {
  auto owned = std::make_unique<AttributeValue>(std::move(value));
  check_raised(PMPI_Comm_set_attr(comm, key, owned.get()));
  std::ignore = owned.release();
}

AttributeSnapshot::AttributeSnapshot(MPI_Comm comm) : comm_(comm), outer_(innermost_snapshot) {
  for (const KeyList* keys = created_keys; keys != nullptr; keys = keys->next) {
    if (const AttributeValue* value = find_attribute(comm, keys->key)) values_[keys->key] = *value;
  }
  innermost_snapshot = this;
}

AttributeSnapshot::~AttributeSnapshot() { innermost_snapshot = outer_; }

AttributeSnapshot* AttributeSnapshot::of(MPI_Comm comm) {
  AttributeSnapshot* snapshot = innermost_snapshot;
  while (snapshot != nullptr && snapshot->comm_ != comm) snapshot = snapshot->outer_;
  return snapshot;
}

}  // namespace venturi
