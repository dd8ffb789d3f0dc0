#include "shim/datatype/contents.h"

#include "shim/errors.h"

// A library with MPICH's ABI may be older than our headers. It then has no large counts.
#if MPI_VERSION >= 4
#pragma weak PMPI_Type_get_contents_c
#endif

namespace venturi {

Contents::Contents(MPI_Datatype type, const Envelope& envelope)
    : arrays_(std::make_shared<Arrays>()), types_(envelope.types) {
  auto& [integers, addresses, large_counts] = *arrays_;
  integers.resize(envelope.integers);
  addresses.resize(envelope.addresses);
  large_counts.resize(envelope.large_counts);
  if (large_counts.empty()) {
    check_raised(PMPI_Type_get_contents(
        type, static_cast<int>(integers.size()), static_cast<int>(addresses.size()),
        static_cast<int>(types_.size()), integers.data(), addresses.data(), types_.data()));
  } else {
#if MPI_VERSION >= 4
    check_raised(PMPI_Type_get_contents_c(type, envelope.integers, envelope.addresses,
                                          envelope.large_counts, envelope.types, integers.data(),
                                          addresses.data(), large_counts.data(), types_.data()));
#endif
  }
  const int before_large = envelope.combiner == MPI_COMBINER_SUBARRAY ? 1
                           : envelope.combiner == MPI_COMBINER_DARRAY ? 3
                                                                      : 0;
  ContentsArray later_integers(integers);
  const ContentsArray first_integers = later_integers.take(before_large);
  unread_ = {first_integers, ContentsArray(large_counts), later_integers, ContentsArray(addresses)};
}

Contents::~Contents() {
  for (std::size_t i = 0; i < types_.size(); ++i) release_type(i);
}

ContentsArray Contents::next(std::size_t count) {
  for (ContentsArray& numbers : unread_) {
    if (numbers.size() >= count) return numbers.take(count);
  }
  throw MpiError(MPI_ERR_TYPE);
}

void Contents::release_type(std::size_t index) {
  MPI_Datatype& type = types_[index];
  if (type != MPI_DATATYPE_NULL && find_predefined(type) == nullptr &&
      !Envelope(type).predefined()) {
    PMPI_Type_free(&type);
  }
}

}  // namespace venturi
