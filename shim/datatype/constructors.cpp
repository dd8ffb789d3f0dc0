#include "shim/datatype/constructors.h"

#include <algorithm>

#include "shim/errors.h"

namespace venturi {
namespace {

TypeLayout repeat(MapPool& pool, std::int64_t offset, std::int64_t count, std::int64_t stride,
                  const TypeLayout& unit) {
  TypeMap map;
  map.append(offset, count, stride, unit);
  return pool.share(std::move(map));
}

TypeLayout vector_layout(MapPool& pool, Contents& contents, const Datatype& unit,
                         bool stride_in_bytes) {
  const std::int64_t count = contents.next();
  const std::int64_t length = contents.next();
  const std::int64_t stride = contents.next() * (stride_in_bytes ? 1 : unit.extent);
  return repeat(pool, 0, count, stride, repeat(pool, 0, length, unit.extent, unit.layout));
}

TypeLayout indexed_layout(MapPool& pool, Contents& contents, const Datatype& unit, int combiner) {
  const bool one_length =
      combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool in_bytes =
      combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const std::int64_t count = contents.next();
  const ContentsArray lengths = contents.next(one_length ? 1 : count);
  const ContentsArray offsets = contents.next(count);
  return pool.share(TypeMap({lengths, offsets, in_bytes ? 1 : unit.extent, contents.storage()},
                            unit.layout, unit.extent));
}

/// Builds an array type from its fastest dimension outwards.
template <class Select>
TypeLayout array_layout(const Datatype& unit, ContentsArray sizes, std::int64_t order,
                        Select select) {
  TypeLayout layout = unit.layout;
  std::int64_t stride = unit.extent;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t dimension = order == MPI_ORDER_C ? sizes.size() - 1 - i : i;
    layout = select(dimension, stride, layout);
    stride *= sizes[dimension];
  }
  return layout;
}

TypeLayout subarray_layout(MapPool& pool, Contents& contents, const Datatype& unit) {
  const std::int64_t dimensions = contents.next();
  const ContentsArray sizes = contents.next(dimensions);
  const ContentsArray lengths = contents.next(dimensions);
  const ContentsArray starts = contents.next(dimensions);
  return array_layout(unit, sizes, contents.next(),
                      [&](std::size_t d, std::int64_t stride, const TypeLayout& inner) {
                        return repeat(pool, starts[d] * stride, lengths[d], stride, inner);
                      });
}

TypeLayout darray_layout(MapPool& pool, Contents& contents, const Datatype& unit) {
  contents.next();
  const std::int64_t rank = contents.next();
  const std::int64_t dimensions = contents.next();
  const ContentsArray sizes = contents.next(dimensions);
  const ContentsArray distributions = contents.next(dimensions);
  const ContentsArray block_sizes = contents.next(dimensions);
  const ContentsArray grid = contents.next(dimensions);
  return array_layout(
      unit, sizes, contents.next(),
      [&](std::size_t d, std::int64_t stride, const TypeLayout& inner) {
        // The grid of processes is always in row-major order.
        std::int64_t coordinate = rank;
        for (std::size_t later = d + 1; later < grid.size(); ++later) coordinate /= grid[later];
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
        map.append(first * stride, whole, cycle * stride, repeat(pool, 0, block, stride, inner));
        map.append(rest * stride, std::max<std::int64_t>(sizes[d] - rest, 0), stride, inner);
        return pool.share(std::move(map));
      });
}

}  // namespace

TypeLayout MapPool::share(TypeMap map) {
  TypeLayout layout = std::move(map).share();
  if (layout.map) layout.map = *maps_.insert(layout.map).first;
  return layout;
}

TypeLayout layout_of(int combiner, Contents& contents, const Datatype& unit, MapPool& pool) {
  switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return unit.layout;
    case MPI_COMBINER_CONTIGUOUS:
      return repeat(pool, 0, contents.next(), unit.extent, unit.layout);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
      return vector_layout(pool, contents, unit, combiner == MPI_COMBINER_HVECTOR);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
      return indexed_layout(pool, contents, unit, combiner);
    case MPI_COMBINER_SUBARRAY:
      return subarray_layout(pool, contents, unit);
    case MPI_COMBINER_DARRAY:
      return darray_layout(pool, contents, unit);
    default:
      throw MpiError(MPI_ERR_TYPE);
  }
}

}  // namespace venturi
