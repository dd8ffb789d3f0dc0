#include "shim/datatype/cache.h"

#include <memory>
#include <mutex>
#include <tuple>

#include "shim/errors.h"

namespace venturi {
namespace {

int attribute_key() {
  static const int key = [] {
    const auto discard = [](MPI_Datatype, int, void* value, void*) -> int {
      delete static_cast<Datatype*>(value);
      return MPI_SUCCESS;
    };
    int created = MPI_KEYVAL_INVALID;
    check_raised(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, discard, &created, nullptr));
    return created;
  }();
  return key;
}

}  // namespace

std::optional<Datatype> find_cached_datatype(MPI_Datatype type) {
  void* value = nullptr;
  int found = 0;
  check_raised(PMPI_Type_get_attr(type, attribute_key(), &value, &found));
  if (found == 0) return std::nullopt;
  return *static_cast<const Datatype*>(value);
}

void cache_datatype(MPI_Datatype type, const Datatype& decoded) {
  // To set the attribute twice would delete a value that another thread may be reading. Nobody
  // waits for the lock, since a thread may be here from a callback, with MPI's own lock held.
  static std::mutex setting;
  const std::unique_lock lock(setting, std::try_to_lock);
  if (!lock || find_cached_datatype(type)) return;
  auto value = std::make_unique<Datatype>(decoded);
  check_raised(PMPI_Type_set_attr(type, attribute_key(), value.get()));
  std::ignore = value.release();
}

}  // namespace venturi
