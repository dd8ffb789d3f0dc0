#include "shim/datatype/predefined.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <initializer_list>

#include "shim/errors.h"

// A library with MPICH's ABI may be older than our headers.
#if MPI_VERSION >= 4
#pragma weak PMPI_Type_get_envelope_c
#endif

namespace venturi {
namespace {

/// Small calls feel even a few MPI calls. Predefined handles are never reused, so they can be kept.
struct Remembered {
  std::atomic<bool> claimed;
  std::atomic<bool> ready;
  MPI_Datatype type{};
  Predefined predefined;
};
constinit std::array<Remembered, 64> remembered{};

/// The standard's groups of types, which decide the ops that are defined.
enum class Family : std::uint8_t {
  c_signed,
  c_unsigned,
  plain_integer,
  real,
  complex,
  boolean,
  logical,
  byte,
  other
};

/// Fortran's types of a given size. Without a compiler that has one, Open MPI leaves its name
/// undefined and MPICH makes it null.
Family family_of_sized([[maybe_unused]] MPI_Datatype type) {
#ifdef MPI_REAL4
  if (type == MPI_REAL4) return Family::real;
#endif
#ifdef MPI_REAL8
  if (type == MPI_REAL8) return Family::real;
#endif
#ifdef MPI_REAL16
  if (type == MPI_REAL16) return Family::real;
#endif
#ifdef MPI_COMPLEX8
  if (type == MPI_COMPLEX8) return Family::complex;
#endif
#ifdef MPI_COMPLEX16
  if (type == MPI_COMPLEX16) return Family::complex;
#endif
#ifdef MPI_COMPLEX32
  if (type == MPI_COMPLEX32) return Family::complex;
#endif
#ifdef MPI_INTEGER1
  if (type == MPI_INTEGER1) return Family::plain_integer;
#endif
#ifdef MPI_INTEGER2
  if (type == MPI_INTEGER2) return Family::plain_integer;
#endif
#ifdef MPI_INTEGER4
  if (type == MPI_INTEGER4) return Family::plain_integer;
#endif
#ifdef MPI_INTEGER8
  if (type == MPI_INTEGER8) return Family::plain_integer;
#endif
  return Family::other;
}

Family family_of(MPI_Datatype type) {
  if (type == MPI_DATATYPE_NULL) return Family::other;
  const auto among = [&](std::initializer_list<MPI_Datatype> types) {
    return std::find(types.begin(), types.end(), type) != types.end();
  };
  const int combiner = Envelope(type).combiner;
  if (combiner == MPI_COMBINER_F90_REAL ||
      among({MPI_DOUBLE, MPI_FLOAT, MPI_LONG_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL})) {
    return Family::real;
  }
  if (combiner == MPI_COMBINER_F90_COMPLEX ||
      among({MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
             MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX,
             MPI_COMPLEX, MPI_DOUBLE_COMPLEX})) {
    return Family::complex;
  }
  if (among({MPI_INT, MPI_LONG, MPI_SHORT, MPI_LONG_LONG, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INT16_T,
             MPI_INT32_T, MPI_INT64_T})) {
    return Family::c_signed;
  }
  if (among({MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_SHORT, MPI_UNSIGNED_LONG_LONG,
             MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T})) {
    return Family::c_unsigned;
  }
  if (combiner == MPI_COMBINER_F90_INTEGER ||
      among({MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT})) {
    return Family::plain_integer;
  }
  if (among({MPI_C_BOOL, MPI_CXX_BOOL})) return Family::boolean;
  if (type == MPI_LOGICAL) return Family::logical;
  return type == MPI_BYTE ? Family::byte : family_of_sized(type);
}

bool has_op(Family family, Op op) {
  const bool logical = op == Op::land || op == Op::lor || op == Op::lxor;
  const bool bitwise = op == Op::band || op == Op::bor || op == Op::bxor;
  switch (family) {
    case Family::c_signed:
    case Family::c_unsigned:
      return true;
    case Family::plain_integer:
      return !logical;
    case Family::real:
      return !logical && !bitwise;
    case Family::complex:
      return op == Op::sum || op == Op::prod;
    case Family::boolean:
    case Family::logical:
      return logical;
    case Family::byte:
      return bitwise;
    default:
      return false;
  }
}

unsigned size_of_predefined(MPI_Datatype type) {
  int size = 0;
  check_raised(PMPI_Type_size(type, &size));
  return size;
}

Scalar scalar_of(Family family, unsigned size) {
  if (family == Family::real || family == Family::complex) {
    const bool real = family == Family::real;
    if (size == (real ? 4 : 8)) return real ? Scalar::f32 : Scalar::c32;
    if (size == (real ? 8 : 16)) return real ? Scalar::f64 : Scalar::c64;
    return Scalar::other_floating;
  }
  if (family == Family::logical && size == 4) return Scalar::logical;
  if (family == Family::logical || family == Family::other || size == 0 || size > 8) {
    return Scalar::other_integer;
  }
  const bool has_sign = family == Family::c_signed || family == Family::plain_integer;
  return static_cast<Scalar>(static_cast<int>(has_sign ? Scalar::i8 : Scalar::u8) +
                             std::countr_zero(size));
}

}  // namespace

Envelope::Envelope(MPI_Datatype type) {
#if MPI_VERSION >= 4
  if (&PMPI_Type_get_envelope_c != nullptr) {
    check_raised(
        PMPI_Type_get_envelope_c(type, &integers, &addresses, &large_counts, &types, &combiner));
    return;
  }
#endif
  std::array<int, 3> counts{};
  check_raised(PMPI_Type_get_envelope(type, counts.data(), &counts[1], &counts[2], &combiner));
  integers = counts[0];
  addresses = counts[1];
  types = counts[2];
}

bool Envelope::predefined() const {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
         combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

Predefined describe_predefined(MPI_Datatype type) {
  if (const Predefined* known = find_predefined(type)) return *known;
  const Predefined predefined{size_of_predefined(type), type_extent(type), element_of(type)};
  for (Remembered& entry : remembered) {
    if (entry.claimed.exchange(true)) continue;
    entry.type = type;
    entry.predefined = predefined;
    entry.ready.store(true, std::memory_order_release);
    break;
  }
  return predefined;
}

const Predefined* find_predefined(MPI_Datatype type) {
  for (const Remembered& entry : remembered) {
    if (!entry.ready.load(std::memory_order_acquire)) break;
    if (entry.type == type) return &entry.predefined;
  }
  return nullptr;
}

std::optional<std::uint64_t> type_size(MPI_Datatype type, MPI_Comm private_comm) {
  if (const Predefined* known = find_predefined(type)) return known->size;
  // Of the calls that check a type, only this one raises its error on a communicator of our choice.
  int unused = 0;
  if (type == MPI_DATATYPE_NULL || PMPI_Pack_size(0, type, private_comm, &unused) != MPI_SUCCESS) {
    return std::nullopt;
  }
  if (Envelope(type).predefined()) return describe_predefined(type).size;
  MPI_Count size = 0;
  check_raised(PMPI_Type_size_x(type, &size));
  return size;
}

std::int64_t type_extent(MPI_Datatype type) {
  if (const Predefined* known = find_predefined(type)) return known->extent;
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  check_raised(PMPI_Type_get_extent_x(type, &lower, &extent));
  return extent;
}

Element element_of(MPI_Datatype type) {
  using enum Element;
  // In the order of Scalar.
  static constexpr std::array elements{bytes, int16, int32, int64, bytes, int16, int32, int64,
                                       f32,   f64,   c32,   c64,   int32, bytes, bytes};
  return elements.at(
      static_cast<std::size_t>(scalar_of(family_of(type), size_of_predefined(type))));
}

std::optional<Op> op_of(MPI_Op op) {
  // In the order of Op.
  const std::array<MPI_Op, op_names.size()> ops{MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                                                MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  const auto* found = std::find(ops.begin(), ops.end(), op);
  if (found == ops.end()) return std::nullopt;
  return static_cast<Op>(found - ops.begin());
}

std::optional<Reduction> reduction_of(MPI_Op op, MPI_Datatype type) {
  const std::optional<Op> known = op_of(op);
  const Family family = family_of(type);
  if (!known || !has_op(family, *known)) return std::nullopt;
  const unsigned size = size_of_predefined(type);
  if (!std::has_single_bit(size) || size > cut_alignment) return std::nullopt;

  Reduction reduction{*known, scalar_of(family, size)};
  // Native MPI may compare offsets with the wrong sign too.
  const bool compares_offsets = type == MPI_OFFSET && (*known == Op::min || *known == Op::max);
  reduction.same_as_native = native_gives_same_bits(*known, reduction.scalar) && !compares_offsets;
  reduction.combine = kernel_for(reduction.op, reduction.scalar);
  if (!reduction.combine) {
    reduction.calls_mpi = true;
    reduction.combine = [op, type, size](ConstBytes a, ConstBytes b, Bytes result) {
      if (a.data() != result.data()) std::copy(a.begin(), a.end(), result.begin());
      check(
          PMPI_Reduce_local(b.data(), result.data(), static_cast<int>(b.size() / size), type, op));
    };
  }
  return reduction;
}

}  // namespace venturi
