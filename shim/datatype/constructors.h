// What each of MPI's datatype constructors means.
#pragma once

#include <set>

#include "shim/datatype/contents.h"
#include "shim/datatype/datatype.h"

namespace venturi {

/// Keeps equal maps once. Open MPI hides that two members of a type are the same type.
class MapPool {
 public:
  TypeLayout share(TypeMap map);

 private:
  using Shared = std::shared_ptr<const TypeMap>;
  struct ByContent {
    bool operator()(const Shared& a, const Shared& b) const { return a != b && *a < *b; }
  };
  std::set<Shared, ByContent> maps_;
};

/// For each constructor that takes one datatype, here `unit`.
TypeLayout layout_of(int combiner, Contents& contents, const Datatype& unit, MapPool& pool);

}  // namespace venturi
