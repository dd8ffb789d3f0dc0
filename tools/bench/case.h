// One thing to measure, and the keys by which flags and JSON files describe it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/names.h"
#include "config/decide.h"

namespace venturi::bench {

enum class Type : std::uint8_t { f32, f64, int32, bytes };
inline constexpr std::array<std::string_view, 4> type_names{"float", "double", "int32", "bytes"};

constexpr std::string_view name(Type type) { return type_names.at(std::size_t(type)); }
constexpr bool is_floating(Type type) { return type == Type::f32 || type == Type::f64; }

/// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <class Visitor>
constexpr auto visit(Type type, const Visitor& visitor) {
  if (type == Type::f32) return visitor(float{});
  if (type == Type::f64) return visitor(double{});
  if (type == Type::int32) return visitor(std::int32_t{});
  return visitor(std::uint8_t{});
}

constexpr std::size_t width(Type type) {
  return visit(type, [](auto zero) { return sizeof zero; });
}

/// The sizes of an inter-communicator's groups. The first holds the lowest ranks, and the root.
struct Groups {
  int first = 0;
  int second = 0;
};

struct Case {
  Collective collective = Collective::bcast;
  /// Of the largest buffer; of each group's contributions in an inter-communicator Allgather(v).
  std::uint64_t size = 0;
  Type type = Type::f32;
  /// "zeros", "random", "rough", "smooth" or a raw file.
  std::string data;
  /// Multiplies rough and smooth floating values.
  double scale = 1;
  Op op = Op::sum;
  int root = 0;
  bool in_place = false;
  std::optional<Groups> groups;
  /// Blocks grow in proportion to the rank, counted from one.
  bool proportional = false;
  /// The other ranks of a reduction pass the op's identity.
  std::optional<int> contributors;
  /// A Matrix Market file, which makes this the Allgatherv of a sparse product.
  std::string matrix;
  /// The fewest calls that a timed sample holds.
  int back_to_back = 1;
  /// Each call duplicates the communicator, runs on the duplicate and frees it.
  bool new_communicator = false;
  /// With `Form::send` pairs of ranks swap one block, and `collective` is `alltoall`.
  Form form = Form::blocking;
  /// The two of a pair send in turn and blocking, instead of both at once.
  bool ping_pong = false;
};

struct CaseKey {
  std::string_view name;
  std::string_view help;
  /// Its value when none is given, if any.
  std::string_view fallback;
  void (*set)(Case& target, const std::string& value);
  /// Its flag needs no value.
  bool is_switch = false;
};

std::span<const CaseKey> case_keys();

/// Values by key name, as typed.
using Description = std::map<std::string, std::vector<std::string>>;

/// One case for each distinct combination of values. Throws on an unknown key or a bad value.
std::vector<Case> expand(const Description& description);

/// The keys that matter to this case, with values that `expand` reads back.
std::map<std::string, std::string> describe(const Case& c);

/// Such as "reduce sum, float, terrain.f32, root 2": all but the size.
std::string title(const Case& c);

}  // namespace venturi::bench
