// Every predefined op on every type that has it, against a serial reduction.
#include "test/catch.h"
#include "test/shim/fixture/serial.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

struct Operand {
  const char* name;
  MPI_Datatype type;
  Number number;
  std::vector<Op> ops;
};

std::vector<Operand> all_operands() {
  using enum Op;
  using enum Number;
  const std::vector c_integer{sum, prod, min, max, land, lor, lxor, band, bor, bxor};
  const std::vector integer{sum, prod, min, max, band, bor, bxor};
  const std::vector floating{sum, prod, min, max};
  const std::vector complex{sum, prod};
  const std::vector logical{land, lor, lxor};
#define NAMED(type) #type, type
  return {{NAMED(MPI_INT8_T), i8, c_integer},
          {NAMED(MPI_INT16_T), i16, c_integer},
          {NAMED(MPI_INT32_T), i32, c_integer},
          {NAMED(MPI_INT64_T), i64, c_integer},
          {NAMED(MPI_UINT8_T), u8, c_integer},
          {NAMED(MPI_UINT16_T), u16, c_integer},
          {NAMED(MPI_UINT32_T), u32, c_integer},
          {NAMED(MPI_UINT64_T), u64, c_integer},
          {NAMED(MPI_SIGNED_CHAR), i8, c_integer},
          {NAMED(MPI_SHORT), i16, c_integer},
          {NAMED(MPI_INT), i32, c_integer},
          {NAMED(MPI_LONG), i64, c_integer},
          {NAMED(MPI_LONG_LONG), i64, c_integer},
          {NAMED(MPI_UNSIGNED_CHAR), u8, c_integer},
          {NAMED(MPI_UNSIGNED_SHORT), u16, c_integer},
          {NAMED(MPI_UNSIGNED), u32, c_integer},
          {NAMED(MPI_UNSIGNED_LONG), u64, c_integer},
          {NAMED(MPI_UNSIGNED_LONG_LONG), u64, c_integer},
          {NAMED(MPI_AINT), i64, integer},
          {NAMED(MPI_OFFSET), i64, integer},
          {NAMED(MPI_COUNT), i64, integer},
          {NAMED(MPI_INTEGER), i32, integer},
#ifdef MPI_INTEGER2
          {NAMED(MPI_INTEGER2), i16, integer},
          {NAMED(MPI_INTEGER8), i64, integer},
          {NAMED(MPI_REAL8), f64, floating},
#endif
          {NAMED(MPI_BYTE), u8, {band, bor, bxor}},
          {NAMED(MPI_C_BOOL), boolean, logical},
          {NAMED(MPI_CXX_BOOL), boolean, logical},
          {NAMED(MPI_FLOAT), f32, floating},
          {NAMED(MPI_DOUBLE), f64, floating},
          {NAMED(MPI_LONG_DOUBLE), long_double, floating},
          {NAMED(MPI_REAL), f32, floating},
          {NAMED(MPI_DOUBLE_PRECISION), f64, floating},
          {NAMED(MPI_C_FLOAT_COMPLEX), c32, complex},
          {NAMED(MPI_C_DOUBLE_COMPLEX), c64, complex},
          {NAMED(MPI_C_LONG_DOUBLE_COMPLEX), long_complex, complex},
          {NAMED(MPI_CXX_DOUBLE_COMPLEX), c64, complex},
          {NAMED(MPI_COMPLEX), c32, complex},
          {NAMED(MPI_DOUBLE_COMPLEX), c64, complex}};
#undef NAMED
}

MPI_Op handle_of(Op op) {
  return std::array{MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                    MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR}
      .at(std::size_t(op));
}

/// The ranks whose bit is set in `contributors` pass operands, and the others the identity.
void check_op(const Communicator& comm, const Operand& operand, Op op, unsigned contributors,
              int turn) {
  CAPTURE(operand.name, name(op), contributors, turn);
  const Collective collective =
      std::array{Collective::reduce, Collective::allreduce, Collective::reduce_scatter_block}.at(
          std::size_t(turn) % 3);
  constexpr std::size_t block = 301;
  const std::size_t count = block * std::size_t(comm.size);
  std::vector<Buffer> inputs;
  inputs.reserve(comm.size);
  for (int rank = 0; rank < comm.size; ++rank) {
    inputs.push_back((contributors >> rank) % 2 == 1
                         ? operands(operand.number, op, count, std::uint64_t(rank))
                         : identities(operand.number, op, count, (rank + turn / 3) % 3 != 0));
  }
  const bool scatters = collective == Collective::reduce_scatter_block;
  const int root = turn / 5 % comm.size;
  const Outcome outcome = perform(comm, {.collective = collective,
                                         .scalar = operand.type,
                                         .values = scatters ? block : count,
                                         .contribution = inputs.at(std::size_t(comm.rank)),
                                         .op = handle_of(op),
                                         .root = root,
                                         .in_place = turn % 7 < 3});
  if (collective == Collective::reduce && comm.rank != root) return;
  const Buffer total = reduce_serially(operand.number, op, inputs);
  const std::size_t start = scatters ? std::size_t(comm.rank) * outcome.values.size() : 0;
  REQUIRE(same_numbers(operand.number, std::span(total).subspan(start, outcome.values.size()),
                       outcome.values));
}

TEST_CASE("Every op is right on every type with no, one, some and all contributors", "[ops]") {
  use_rule({Algorithm::ring, Codec::lz4});
  const Communicator ring = everyone();
  // A communicator keeps the policy of its first call.
  check(ring, {});
  use_rule({Algorithm::doubling, Codec::raw});
  const Communicator doubling = everyone();
  int turn = 0;
  for (const Operand& operand : all_operands()) {
    for (const Op op : operand.ops) {
      for (const unsigned contributors : {0b0000U, 0b0100U, 0b1011U, 0b1111U}) {
        check_op(turn % 11 < 6 ? ring : doubling, operand, op, contributors, turn);
        ++turn;
      }
    }
  }
}

}  // namespace
}  // namespace venturi::test
