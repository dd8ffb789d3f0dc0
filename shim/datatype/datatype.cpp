#include "shim/datatype/datatype.h"

#include <span>
#include <vector>

#include "shim/datatype/predefined.h"
#include "shim/errors.h"

namespace venturi {
namespace {

using Numbers = std::span<const std::int64_t>;

/// A constructor's arguments, with all its numbers in the order of the call.
class Contents {
 public:
  Contents(MPI_Datatype type, const Envelope& envelope) : types_(envelope.types) {
    std::vector<int> integers(envelope.integers);
    std::vector<MPI_Aint> addresses(envelope.addresses);
    std::vector<MPI_Count> large(envelope.large_counts);
    if (large.empty()) {
      check_raised(PMPI_Type_get_contents(
          type, static_cast<int>(integers.size()), static_cast<int>(addresses.size()),
          static_cast<int>(types_.size()), integers.data(), addresses.data(), types_.data()));
    } else {
#if MPI_VERSION >= 4
      check_raised(PMPI_Type_get_contents_c(type, envelope.integers, envelope.addresses,
                                            envelope.large_counts, envelope.types, integers.data(),
                                            addresses.data(), large.data(), types_.data()));
#endif
    }
    numbers_.assign(integers.begin(), integers.end());
    numbers_.insert(numbers_.end(), addresses.begin(), addresses.end());
    const int before_large = envelope.combiner == MPI_COMBINER_SUBARRAY ? 1
                             : envelope.combiner == MPI_COMBINER_DARRAY ? 3
                                                                        : 0;
    numbers_.insert(numbers_.begin() + before_large, large.begin(), large.end());
  }

  ~Contents() {
    for (MPI_Datatype& type : types_) {
      if (!Envelope(type).predefined()) PMPI_Type_free(&type);
    }
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;

  std::int64_t next() { return next(1).front(); }
  Numbers next(std::int64_t count) {
    used_ += count;
    return Numbers(numbers_).subspan(used_ - count, count);
  }
  [[nodiscard]] std::span<const MPI_Datatype> types() const { return types_; }

 private:
  std::vector<MPI_Datatype> types_;
  std::vector<std::int64_t> numbers_;
  std::size_t used_ = 0;
};

TypeMap::Shared share(TypeMap map) { return std::make_shared<const TypeMap>(std::move(map)); }

TypeMap::Shared repeat(std::int64_t offset, std::int64_t count, std::int64_t stride,
                       const TypeMap::Shared& unit) {
  TypeMap map;
  map.append(offset, count, stride, unit);
  return share(std::move(map));
}

TypeMap::Shared predefined_map(MPI_Datatype type) {
  MPI_Count size = 0;
  MPI_Count lower = 0;
  MPI_Count span = 0;
  check_raised(PMPI_Type_size_x(type, &size));
  check_raised(PMPI_Type_get_true_extent_x(type, &lower, &span));
  TypeMap map;
  if (type == MPI_SHORT_INT) {
    // The only one with a gap inside.
    map.append_run(0, sizeof(short));
    map.append_run(span - static_cast<std::int64_t>(sizeof(int)), sizeof(int));
  } else {
    map.append_run(0, size);
  }
  return share(std::move(map));
}

TypeMap::Shared vector_map(Contents& contents, const Datatype& unit, bool stride_in_bytes) {
  const std::int64_t count = contents.next();
  const std::int64_t length = contents.next();
  const std::int64_t stride = contents.next() * (stride_in_bytes ? 1 : unit.extent);
  return repeat(0, count, stride, repeat(0, length, unit.extent, unit.map));
}

TypeMap::Shared indexed_map(Contents& contents, const Datatype& unit, int combiner) {
  const bool one_length =
      combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool in_bytes =
      combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const std::int64_t count = contents.next();
  const Numbers lengths = contents.next(one_length ? 1 : count);
  const Numbers offsets = contents.next(count);
  TypeMap map;
  for (std::int64_t i = 0; i < count; ++i) {
    map.append(offsets[i] * (in_bytes ? 1 : unit.extent), lengths[one_length ? 0 : i], unit.extent,
               unit.map);
  }
  return share(std::move(map));
}

/// Builds an array type from its fastest dimension outwards.
template <class Select>
TypeMap::Shared array_map(const Datatype& unit, Numbers sizes, std::int64_t order, Select select) {
  TypeMap::Shared map = unit.map;
  std::int64_t stride = unit.extent;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t dimension = order == MPI_ORDER_C ? sizes.size() - 1 - i : i;
    map = select(dimension, stride, map);
    stride *= sizes[dimension];
  }
  return map;
}

TypeMap::Shared subarray_map(Contents& contents, const Datatype& unit) {
  const std::int64_t dimensions = contents.next();
  const Numbers sizes = contents.next(dimensions);
  const Numbers lengths = contents.next(dimensions);
  const Numbers starts = contents.next(dimensions);
  return array_map(unit, sizes, contents.next(),
                   [&](std::size_t d, std::int64_t stride, const TypeMap::Shared& inner) {
                     return repeat(starts[d] * stride, lengths[d], stride, inner);
                   });
}

TypeMap::Shared darray_map(Contents& contents, const Datatype& unit) {
  contents.next();
  const std::int64_t rank = contents.next();
  const std::int64_t dimensions = contents.next();
  const Numbers sizes = contents.next(dimensions);
  const Numbers distributions = contents.next(dimensions);
  const Numbers block_sizes = contents.next(dimensions);
  const Numbers grid = contents.next(dimensions);
  return array_map(
      unit, sizes, contents.next(),
      [&](std::size_t d, std::int64_t stride, const TypeMap::Shared& inner) {
        // The grid of processes is always in row-major order.
        std::int64_t coordinate = rank;
        for (const std::int64_t later : grid.subspan(d + 1)) coordinate /= later;
        coordinate %= grid[d];

        // Every distribution is a cyclic one with some block size.
        std::int64_t block = block_sizes[d];
        if (distributions[d] == MPI_DISTRIBUTE_NONE || block == MPI_DISTRIBUTE_DFLT_DARG) {
          block =
              distributions[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[d] + grid[d] - 1) / grid[d];
        }
        const std::int64_t first = coordinate * block;
        const std::int64_t cycle = block * grid[d];
        const std::int64_t whole = (sizes[d] - first - block + cycle) / cycle;
        const std::int64_t rest = first + whole * cycle;
        TypeMap map;
        map.append(first * stride, whole, cycle * stride, repeat(0, block, stride, inner));
        map.append(rest * stride, std::max<std::int64_t>(sizes[d] - rest, 0), stride, inner);
        return share(std::move(map));
      });
}

void decode_struct(Contents& contents, Datatype& result) {
  const std::int64_t count = contents.next();
  const Numbers lengths = contents.next(count);
  const Numbers offsets = contents.next(count);
  const auto types = contents.types();
  TypeMap map;
  Datatype member;
  for (std::int64_t i = 0; i < count; ++i) {
    if (i == 0 || types[i] != types[i - 1]) member = decode_datatype(types[i]);
    if (lengths[i] == 0 || member.map->size() == 0) continue;
    result.element =
        map.size() == 0 ? member.element : common_element(result.element, member.element);
    map.append(offsets[i], lengths[i], member.extent, member.map);
  }
  result.map = share(std::move(map));
}

TypeMap::Shared derived_map(Contents& contents, const Datatype& unit, int combiner) {
  switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return unit.map;
    case MPI_COMBINER_CONTIGUOUS:
      return repeat(0, contents.next(), unit.extent, unit.map);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
      return vector_map(contents, unit, combiner == MPI_COMBINER_HVECTOR);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
      return indexed_map(contents, unit, combiner);
    case MPI_COMBINER_SUBARRAY:
      return subarray_map(contents, unit);
    case MPI_COMBINER_DARRAY:
      return darray_map(contents, unit);
    default:
      throw MpiError(MPI_ERR_TYPE);
  }
}

}  // namespace

Element common_element(Element a, Element b) {
  const auto real_part = [](Element e) {
    return e == Element::c32 ? Element::f32 : e == Element::c64 ? Element::f64 : e;
  };
  if (a == b) return a;
  return real_part(a) == real_part(b) ? real_part(a) : Element::bytes;
}

Datatype decode_datatype(MPI_Datatype type) {
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  MPI_Count size = 0;
  check_raised(PMPI_Type_get_extent_x(type, &lower, &extent));
  check_raised(PMPI_Type_size_x(type, &size));
  if (size == 0) return {share({}), extent};

  const Envelope envelope(type);
  if (envelope.predefined()) {
    return {predefined_map(type), extent, element_of(type)};
  }
  Datatype result{.extent = extent};
  Contents contents(type, envelope);
  if (envelope.combiner == MPI_COMBINER_STRUCT) {
    decode_struct(contents, result);
  } else {
    const Datatype unit = decode_datatype(contents.types().front());
    result.element = unit.element;
    result.map = derived_map(contents, unit, envelope.combiner);
  }
  // A wrong map would move wrong bytes in silence.
  if (result.map->size() != static_cast<std::uint64_t>(size)) throw MpiError(MPI_ERR_TYPE);
  return result;
}

}  // namespace venturi
