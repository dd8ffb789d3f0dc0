// Datatypes from every constructor, and ranks that describe the same data differently.
#include <map>

#include "test/catch.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

/// Each layout holds 24 doubles, or a divisor of that.
constexpr std::size_t layout_values = std::size_t{24} * 50;

using Layouts = std::map<std::string, Datatype>;

template <class... Arguments>
void add(Layouts& layouts, const std::string& name, Arguments... arguments) {
  layouts.emplace(name, Datatype(arguments...));
}

/// The values lie in order and without gaps.
Layouts dense_layouts() {
  Layouts all;
  const std::array lengths{2, 4};
  const std::array starts{0, 2};
  const std::array<MPI_Aint, 2> shifted{16, 32};
  const std::array types{MPI_DOUBLE, MPI_DOUBLE};
  const std::array shape{3, 4};
  const std::array corner{0, 0};
  add(all, "contiguous", MPI_Type_contiguous, 24, MPI_DOUBLE);
  add(all, "dup", MPI_Type_dup, MPI_DOUBLE);
  add(all, "dense vector", MPI_Type_vector, 4, 3, 3, MPI_DOUBLE);
  add(all, "dense hvector", MPI_Type_create_hvector, 4, 3, 24, MPI_DOUBLE);
  add(all, "dense indexed", MPI_Type_indexed, 2, lengths.data(), starts.data(), MPI_DOUBLE);
  add(all, "shifted struct", MPI_Type_create_struct, 2, lengths.data(), shifted.data(),
      types.data());
  add(all, "whole subarray", MPI_Type_create_subarray, 2, shape.data(), shape.data(), corner.data(),
      MPI_ORDER_FORTRAN, MPI_DOUBLE);
  add(all, "resized to itself", MPI_Type_create_resized, MPI_DOUBLE, 0, 8);
#if MPI_VERSION >= 4
  add(all, "contiguous_c", MPI_Type_contiguous_c, 12, MPI_DOUBLE);
#endif
  return all;
}

Layouts sparse_layouts() {
  Layouts all;
  const std::array ones{1, 1};
  const std::array swapped{1, 0};
  const std::array lengths{3, 0, 1, 2};
  const std::array starts{7, 5, 0, 3};
  const std::array<MPI_Aint, 4> addresses{57, 40, -16, 20};
  add(all, "vector", MPI_Type_vector, 4, 3, 5, MPI_DOUBLE);
  add(all, "negative stride", MPI_Type_vector, 4, 2, -3, MPI_DOUBLE);
  add(all, "reversed", MPI_Type_vector, 6, 1, -1, MPI_DOUBLE);
  add(all, "odd hvector", MPI_Type_create_hvector, 3, 2, 19, MPI_DOUBLE);
  add(all, "swapped", MPI_Type_indexed, 2, ones.data(), swapped.data(), MPI_DOUBLE);
  add(all, "indexed", MPI_Type_indexed, 4, lengths.data(), starts.data(), MPI_DOUBLE);
  add(all, "hindexed", MPI_Type_create_hindexed, 4, lengths.data(), addresses.data(), MPI_DOUBLE);
  add(all, "indexed_block", MPI_Type_create_indexed_block, 4, 2, starts.data(), MPI_DOUBLE);
  add(all, "hindexed_block", MPI_Type_create_hindexed_block, 4, 2, addresses.data(), MPI_DOUBLE);
  add(all, "padded", MPI_Type_create_resized, MPI_DOUBLE, -8, 24);
  add(all, "negative extent", MPI_Type_create_resized, MPI_DOUBLE, 0, -8);
  add(all, "swapped twice", MPI_Type_contiguous, 3, all.at("swapped").get());
  add(all, "vector of vectors", MPI_Type_vector, 2, 1, 2, all.at("vector").get());
  add(all, "dup of vector", MPI_Type_dup, all.at("vector").get());

  const std::array members{all.at("swapped").get(), MPI_DOUBLE};
  const std::array member_counts{1, 2};
  const std::array<MPI_Aint, 2> member_addresses{24, 0};
  add(all, "struct", MPI_Type_create_struct, 2, member_counts.data(), member_addresses.data(),
      members.data());

  const std::array shape{4, 5, 3};
  const std::array part{2, 3, 2};
  const std::array slab{2, 4, 3};
  const std::array slab_shape{5, 4, 3};
  const std::array corner{1, 2, 1};
  const std::array slab_corner{2, 0, 0};
  add(all, "C subarray", MPI_Type_create_subarray, 3, shape.data(), part.data(), corner.data(),
      MPI_ORDER_C, MPI_DOUBLE);
  add(all, "Fortran subarray", MPI_Type_create_subarray, 3, shape.data(), part.data(),
      corner.data(), MPI_ORDER_FORTRAN, MPI_DOUBLE);
  add(all, "slab", MPI_Type_create_subarray, 3, slab_shape.data(), slab.data(), slab_corner.data(),
      MPI_ORDER_C, MPI_DOUBLE);

  const std::array matrix{8, 6};
  const std::array<int, 2> distributions{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
  const std::array<int, 2> cycles{2, MPI_DISTRIBUTE_DFLT_DARG};
  const std::array grid{2, 2};
  add(all, "C darray", MPI_Type_create_darray, 4, 1, 2, matrix.data(), distributions.data(),
      cycles.data(), grid.data(), MPI_ORDER_C, MPI_DOUBLE);
  add(all, "Fortran darray", MPI_Type_create_darray, 4, 2, 2, matrix.data(), distributions.data(),
      cycles.data(), grid.data(), MPI_ORDER_FORTRAN, MPI_DOUBLE);
#if MPI_VERSION >= 4
  const std::array<MPI_Count, 2> long_ones{1, 1};
  const std::array<MPI_Count, 2> long_swapped{1, 0};
  const std::array<MPI_Count, 2> long_addresses{24, 0};
  const std::array<MPI_Count, 2> long_counts{1, 2};
  const std::array<MPI_Count, 2> long_shape{4, 5};
  const std::array<MPI_Count, 2> long_part{2, 3};
  add(all, "vector_c", MPI_Type_vector_c, 4, 3, 5, MPI_DOUBLE);
  add(all, "hvector_c", MPI_Type_create_hvector_c, 3, 2, 24, MPI_DOUBLE);
  add(all, "indexed_c", MPI_Type_indexed_c, 2, long_ones.data(), long_swapped.data(), MPI_DOUBLE);
  add(all, "hindexed_block_c", MPI_Type_create_hindexed_block_c, 2, 2, long_addresses.data(),
      MPI_DOUBLE);
  add(all, "struct_c", MPI_Type_create_struct_c, 2, long_counts.data(), long_addresses.data(),
      members.data());
  add(all, "subarray_c", MPI_Type_create_subarray_c, 2, long_shape.data(), long_part.data(),
      long_counts.data(), MPI_ORDER_C, MPI_DOUBLE);
  add(all, "resized_c", MPI_Type_create_resized_c, MPI_DOUBLE, 0, 16);
#endif
  return all;
}

TEST_CASE("Every layout moves as it does natively, next to plain doubles", "[datatypes]") {
  const TestRule rule =
      GENERATE(TestRule{Algorithm::ring, Codec::raw}, TestRule{Algorithm::tree, Codec::lz4},
               TestRule{Algorithm::doubling, Codec::quant, coarse});
  use_rule(rule);
  const Communicator comm = everyone();
  Layouts layouts = sparse_layouts();
  layouts.merge(dense_layouts());
  int turn = int(rule.codec);
  for (const auto& [layout, type] : layouts) {
    CAPTURE(layout, name(rule.codec));
    for (const Collective collective : data_movers) {
      const int mix = (++turn + comm.rank) % 3;
      check(comm, {.collective = collective,
                   .values = layout_values,
                   .send_type = mix == 0 ? MPI_DOUBLE : type.get(),
                   .receive_type = mix == 1 ? MPI_DOUBLE : type.get(),
                   .root = turn % 5 % comm.size,
                   .in_place = turn % 2 == 0,
                   .scattered = turn % 4 < 2,
                   .bound = rule.bound});
    }
  }
}

TEST_CASE("Dense derived types are compressed in place under a bound", "[datatypes]") {
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator comm = everyone();
  for (const auto& [layout, type] : dense_layouts()) {
    CAPTURE(layout);
    const Outcome outcome = check(comm, {.collective = Collective::allgatherv,
                                         .values = layout_values,
                                         .receive_type = type.get(),
                                         .in_place = true,
                                         .bound = coarse});
    REQUIRE(outcome.changed);
    REQUIRE(comm.sum(outcome.traffic.wire_bytes) < comm.sum(outcome.traffic.raw_bytes) / 3);
  }
}

TEST_CASE("One element may be a whole message, and MPI_PACKED may face doubles", "[datatypes]") {
  const TestRule rule = GENERATE(TestRule{.codec = Codec::lz4}, TestRule{.bound = coarse});
  use_rule(rule);
  const Communicator comm = everyone();
  constexpr int values = 6000;
  const Datatype whole(MPI_Type_contiguous, values, MPI_DOUBLE);
  const Datatype sparse = strided(values / 2, MPI_DOUBLE);
  const std::array types{whole.get(), sparse.get(), MPI_PACKED, MPI_DOUBLE};
  for (const Collective collective : data_movers) {
    for (int root = 0; root < comm.size; ++root) {
      check(comm, {.collective = collective,
                   .values = values,
                   .send_type = types.at(std::size_t(comm.rank + root) % types.size()),
                   .receive_type = types.at(std::size_t(comm.rank) % types.size()),
                   .root = root,
                   .bound = rule.bound});
    }
  }
}

TEST_CASE("Columns that interleave are gathered and scattered", "[datatypes]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  constexpr int rows = 2000;
  const Datatype column(MPI_Type_vector, rows, 1, comm.size, MPI_DOUBLE);
  const Datatype next_column(MPI_Type_create_resized, column.get(), 0, 8);
  for (const Collective collective : {Collective::allgather, Collective::gather}) {
    check(comm, {.collective = collective, .values = rows, .receive_type = next_column.get()});
  }
  for (const Collective collective : {Collective::scatter, Collective::alltoall}) {
    check(comm, {.collective = collective, .values = rows, .send_type = next_column.get()});
  }
}

TEST_CASE("Types that are not all float or all double stay exact under a bound", "[datatypes]") {
  use_rule({.bound = {.absolute = 1e30}});
  const Communicator comm = everyone();
  const std::array ones{1, 1, 1};
  const std::array<MPI_Aint, 3> addresses{0, 8, 12};
  const std::array reals{MPI_DOUBLE, MPI_FLOAT, MPI_FLOAT};
  const std::array assorted{MPI_DOUBLE, MPI_INT, MPI_CHAR};
  const Datatype mixed(MPI_Type_create_struct, 3, ones.data(), addresses.data(), reals.data());
  const Datatype record(MPI_Type_create_struct, 3, ones.data(), addresses.data(), assorted.data());
  const Datatype pairs(MPI_Type_contiguous, 3, MPI_SHORT_INT);
  int turn = 0;
  for (MPI_Datatype type : {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_SHORT_INT, MPI_2INT,
                            MPI_LONG_DOUBLE, MPI_CHAR, MPI_SHORT, MPI_INT64_T, MPI_BYTE, MPI_PACKED,
                            mixed.get(), record.get(), pairs.get()}) {
    CAPTURE(turn++);
    for (const Collective collective : data_movers) {
      check(comm, {.collective = collective, .scalar = type, .in_place = turn % 2 == 0});
    }
  }
}

TEST_CASE("Fortran's floating types take a bound", "[datatypes]") {
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator comm = everyone();
  MPI_Datatype real = MPI_DATATYPE_NULL;
  MPI_Datatype complex = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_real(6, MPI_UNDEFINED, &real);
  MPI_Type_create_f90_complex(15, MPI_UNDEFINED, &complex);
  const std::vector<std::pair<MPI_Datatype, MPI_Datatype>> kinds {
    {MPI_REAL, MPI_REAL}, {MPI_DOUBLE, MPI_DOUBLE_PRECISION}, {MPI_COMPLEX, MPI_COMPLEX},
#if defined(MPI_REAL4) && defined(MPI_REAL8)
        {MPI_DOUBLE_COMPLEX, MPI_COMPLEX16}, {MPI_REAL, MPI_REAL4}, {MPI_DOUBLE, MPI_REAL8},
#endif
        {MPI_REAL, real}, {
      MPI_DOUBLE_COMPLEX, complex
    }
  };
  int turn = 0;
  for (const auto& [scalar, type] : kinds) {
    CAPTURE(turn++);
    const Trial trial{.collective = Collective::allgather,
                      .scalar = scalar,
                      .send_type = type,
                      .receive_type = type,
                      .bound = coarse};
    REQUIRE(check(comm, trial).changed);
  }
}

TEST_CASE("A freed datatype's handle may come back with another layout", "[datatypes]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  for (const int stride : {2, 3, 2, -2, 2}) {
    const Datatype type(MPI_Type_vector, 3, 2, stride, MPI_DOUBLE);
    check(comm, {.receive_type = type.get()});
  }
}

}  // namespace
}  // namespace venturi::test
