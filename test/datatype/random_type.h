// Derived datatypes for tests.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

namespace venturi::test {

// MPI_Pack is the reference, except where it is wrong. Open MPI 5.0 can ignore the padding of a
// resized run within a vector, and MPICH 3.4 misplaces parts of a distributed array.
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION == 5
inline constexpr bool packs_padded_runs = false;
#else
inline constexpr bool packs_padded_runs = true;
#endif
#if defined(MPICH) && MPI_VERSION < 4
inline constexpr bool packs_darrays = false;
#else
inline constexpr bool packs_darrays = true;
#endif

/// Owns the types that it makes.
class Types {
 public:
  Types() = default;
  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;
  ~Types() {
    // Outermost first, since MPI recurses through all the types that go at once.
    std::for_each(all_.rbegin(), all_.rend(), [](MPI_Datatype type) { MPI_Type_free(&type); });
  }

  /// `constructor` is an MPI function whose last argument receives the type.
  template <class Constructor, class... Arguments>
  MPI_Datatype make(Constructor constructor, Arguments... arguments) {
    constructor(arguments..., &all_.emplace_back());
    return all_.back();
  }

  MPI_Datatype pair(MPI_Datatype first, MPI_Aint first_at, MPI_Datatype second,
                    MPI_Aint second_at) {
    return make(MPI_Type_create_struct, 2, std::array{1, 1}.data(),
                std::array{first_at, second_at}.data(), std::array{first, second}.data());
  }

 private:
  std::vector<MPI_Datatype> all_;
};

inline MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return type;
}

/// The bytes from a type's first to its last.
struct Reach {
  explicit Reach(MPI_Datatype type) { MPI_Type_get_true_extent(type, &lower, &bytes); }
  MPI_Aint lower = 0;
  MPI_Aint bytes = 0;
};

/// Nested types from every constructor. No two values overlap, in one element or in an array.
class RandomTypes {
 public:
  explicit RandomTypes(unsigned seed) : random_(seed) {}

  int between(int least, int most) { return least + int(random_() % unsigned(most - least + 1)); }

  /// Of about `values` values at most.
  MPI_Datatype make(int depth, int values) {
    if (depth == 0) {
      const std::array scalars{MPI_DOUBLE,           MPI_FLOAT,     MPI_CHAR,      MPI_SHORT,
                               MPI_C_DOUBLE_COMPLEX, MPI_SHORT_INT, MPI_DOUBLE_INT};
      return scalars.at(between(0, scalars.size() - 1));
    }
    const int count = between(1, std::clamp(values / 2, 1, between(0, 2) == 0 ? 200 : 4));
    const int length = between(1, 3);
    const auto member = [&] {
      return make(between(depth / 2, depth - 1), values / count / length);
    };
    MPI_Datatype type = between(0, 4) == 0 ? structure(std::min(count, 20), member)
                                           : repeated(count, length, member());
    const Reach reach(type);
    const int padding = between(0, 1) == 0 ? 0 : between(1, 9);
    int size = 0;
    MPI_Type_size(type, &size);
    return types_.make(MPI_Type_create_resized, type, reach.lower,
                       reach.bytes + (size == reach.bytes && !packs_padded_runs ? 0 : padding));
  }

 private:
  static MPI_Aint extent_of(MPI_Datatype type) {
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
  }

  /// Where blocks of these sizes start, in order or not, with gaps that are many, few or none.
  std::vector<int> place(const std::vector<int>& sizes) {
    std::vector<std::size_t> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    if (between(0, 2) == 0) std::shuffle(order.begin(), order.end(), random_);
    const int gap_percent = std::array{0, 5, 70, 100}.at(between(0, 3));
    std::vector<int> starts(sizes.size());
    int next = between(-3, 3);
    for (const std::size_t i : order) {
      starts[i] = next;
      next += sizes[i] + (between(0, 99) < gap_percent ? between(1, 3) : 0);
    }
    return starts;
  }

  /// Some are zero, but not the first.
  std::vector<int> lengths(int count, int most) {
    std::vector<int> all(count, most);
    std::generate(all.begin() + 1, all.end(), [&] { return between(0, most); });
    return all;
  }

  template <class Member>
  MPI_Datatype structure(int count, Member member) {
    const std::vector<int> counts = lengths(count, 2);
    std::vector<MPI_Datatype> members;
    std::vector<int> sizes;
    for (int i = 0; i < count; ++i) {
      members.push_back(i > 0 && between(0, 2) == 0 ? members.at(between(0, i - 1)) : member());
      sizes.push_back(counts[i] * int(extent_of(members[i])));
    }
    const std::vector<int> starts = place(sizes);
    std::vector<MPI_Aint> addresses(starts.begin(), starts.end());
    for (int i = 0; i < count; ++i) addresses[i] -= Reach(members[i]).lower;
    return types_.make(MPI_Type_create_struct, count, counts.data(), addresses.data(),
                       members.data());
  }

  MPI_Datatype repeated(int count, int length, MPI_Datatype unit) {
    const MPI_Aint extent = extent_of(unit);
    const bool uniform = between(0, 1) == 0;
    const std::vector<int> counts = uniform ? std::vector(count, length) : lengths(count, length);
    const std::vector<int> starts = place(counts);
    std::vector<MPI_Aint> addresses(starts.begin(), starts.end());
    for (MPI_Aint& address : addresses) address *= extent;
    const int order = between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    switch (between(0, 8)) {
      case 0:
        return types_.make(MPI_Type_contiguous, count, unit);
      case 1:
        // Open MPI takes a stride of -1 byte for the extent.
        return types_.make(MPI_Type_vector, count, length,
                           uniform ? length + between(0, 2) : -length - 1, unit);
      case 2:
        return types_.make(MPI_Type_create_hvector, count, length, length * extent + between(0, 5),
                           unit);
      case 3:
      case 4:
        return uniform
                   ? types_.make(MPI_Type_create_indexed_block, count, length, starts.data(), unit)
                   : types_.make(MPI_Type_indexed, count, counts.data(), starts.data(), unit);
      case 5:
        return uniform ? types_.make(MPI_Type_create_hindexed_block, count, length,
                                     addresses.data(), unit)
                       : types_.make(MPI_Type_create_hindexed, count, counts.data(),
                                     addresses.data(), unit);
      case 6: {
        const std::array part{2, count, length};
        const std::array corner{between(0, 1), between(0, 1), between(0, 1)};
        const std::array shape{3, count + corner[1], length + corner[2]};
        return types_.make(MPI_Type_create_subarray, 3, shape.data(), part.data(), corner.data(),
                           order, unit);
      }
      case 7: {
        if (!packs_darrays) return unit;
        const std::array shape{2 * count + 3, 2 * length};
        const std::array<int, 2> ways{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
        const std::array<int, 2> cycles{between(1, 3), MPI_DISTRIBUTE_DFLT_DARG};
        return types_.make(MPI_Type_create_darray, 4, between(0, 3), 2, shape.data(), ways.data(),
                           cycles.data(), std::array{2, 2}.data(), order, unit);
      }
      default:
#if MPI_VERSION >= 4
        return types_.make(MPI_Type_indexed_c, count,
                           std::vector<MPI_Count>(counts.begin(), counts.end()).data(),
                           std::vector<MPI_Count>(starts.begin(), starts.end()).data(), unit);
#else
        return types_.make(MPI_Type_dup, unit);
#endif
    }
  }

  std::mt19937 random_;
  Types types_;
};

}  // namespace venturi::test
