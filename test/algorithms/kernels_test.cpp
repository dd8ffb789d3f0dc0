// clang-format off
#include "compress/targets.h"
// clang-format on

#include <hwy/targets.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>

#include "algorithms/reduction.h"
#include "algorithms/scalar_type.h"
#include "test/catch.h"

namespace venturi::test {
namespace {

template <std::floating_point T>
T expected(Op op, T x, T y) {
  if (op == Op::min) return x < y || std::isnan(x) ? x : y;
  if (op == Op::max) return x > y || std::isnan(x) ? x : y;
  if (std::isnan(y)) return y + y;
  return op == Op::sum ? x + y : x * y;
}

template <std::integral T>
T expected(Op op, T x, T y) {
  // clang-format off
  switch (op) {
    case Op::sum: return T(std::uint64_t(x) + std::uint64_t(y));
    case Op::prod: return T(std::uint64_t(x) * std::uint64_t(y));
    case Op::min: return std::min(x, y);
    case Op::max: return std::max(x, y);
    case Op::land: return x != 0 && y != 0;
    case Op::lor: return x != 0 || y != 0;
    case Op::lxor: return (x != 0) != (y != 0);
    case Op::band: return T(x & y);
    case Op::bor: return T(x | y);
    default: return T(x ^ y);
  }
  // clang-format on
}

template <class T>
std::vector<T> telling_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{T(0), T(1), T(-1), T(2), Limits::max(), Limits::lowest(), Limits::min()};
  if constexpr (std::floating_point<T>) {
    for (const T value : {T(0), Limits::infinity(), Limits::quiet_NaN(), Limits::signaling_NaN(),
                          Limits::denorm_min()}) {
      values.insert(values.end(), {value, -value});
    }
  } else {
    values.insert(values.end(), {T(Limits::max() / 2 + 1), T(T(1) << 4 * sizeof(T))});
  }
  std::mt19937_64 random(1);
  while (values.size() < 23) {
    const std::uint64_t bits = random();
    std::memcpy(&values.emplace_back(), &bits, sizeof(T));
  }
  return values;
}

using Data = std::vector<std::byte>;

template <class T>
void append(Data& data, T value) {
  const auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
  data.insert(data.end(), bytes.begin(), bytes.end());
}

/// Every pair of the telling values, one byte off alignment.
struct Operands {
  Data a{std::byte{1}};
  Data b{std::byte{2}};
  Data results{std::byte{3}};
  std::size_t element_bytes = 0;
};

template <class T>
Operands operands_for(Op op) {
  Operands operands{.element_bytes = sizeof(T)};
  const std::vector<T> values = telling_values<T>();
  for (const T x : values) {
    for (const T y : values) {
      append(operands.a, x);
      append(operands.b, y);
      append(operands.results, expected(op, x, y));
    }
  }
  return operands;
}

bool is_right(const Combine& kernel, const Operands& operands, std::size_t bytes) {
  for (const std::size_t result : {0, 1, 2}) {
    std::array buffers{operands.a, operands.b, Data(operands.a.size())};
    Data wanted = buffers.at(result);
    std::copy_n(operands.results.begin() + 1, bytes, wanted.begin() + 1);
    const auto part = [&](std::size_t index) { return Bytes(buffers.at(index)).subspan(1, bytes); };
    kernel(part(0), part(1), part(result));
    if (buffers.at(result) != wanted) return false;
  }
  return true;
}

TEST_CASE("Every kernel gives the same bits on every instruction set, in place and at any length") {
  int checked = 0;
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    for (int scalar = 0; scalar <= int(Scalar::f64); ++scalar) {
      for (int op = 0; op <= int(Op::bxor); ++op) {
        const Combine kernel = kernel_for(Op(op), Scalar(scalar));
        if (!kernel) continue;
        const Operands operands =
            with_type(Scalar(scalar), [op]<class T>(T) { return operands_for<T>(Op(op)); });
        for (const std::size_t count : {0, 1, 3, 32, 63, 23 * 23}) {
          CAPTURE(hwy::TargetName(target), scalar, op, count);
          CHECK(is_right(kernel, operands, count * operands.element_bytes));
        }
        ++checked;
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  CHECK(checked == int(targets.size()) * (8 * 10 + 2 * 4));
}

[[noreturn]] void exit_as_skipped(const char* reason) {
  constexpr int skipped_for_meson = 77;
  std::puts(reason);
  std::exit(skipped_for_meson);
}

/// Counted by stepping through a child, which no load on the machine changes. Zero where processes
/// may not be traced.
int instructions_for(const Combine& kernel, std::size_t bytes) {
  Data data(bytes);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    kernel(data, data, data);  // Binds its symbols.
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0 || raise(SIGSTOP) != 0) _exit(1);
    kernel(data, data, data);
    static_cast<void>(raise(SIGKILL));
  }
  int steps = 0;
  for (int status = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status); ++steps) {
    REQUIRE(ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr) == 0);
  }
  return steps;
}

// It has a process to itself, which it may end as skipped.
TEST_CASE("Every kernel works on whole vectors", "[.instructions]") {
#ifdef __SANITIZE_ADDRESS__
  exit_as_skipped("The sanitizer adds instructions.");
#endif
  if (instruction_set() != "AVX2") exit_as_skipped("Instructions are counted only with AVX2.");
  constexpr int vectors = 16;
  const int overhead = instructions_for(kernel_for(Op::sum, Scalar::f64), 0);
  if (overhead == 0) exit_as_skipped("Processes may not be traced here.");
  for (int scalar = 0; scalar <= int(Scalar::f64); ++scalar) {
    for (int op = 0; op <= int(Op::bxor); ++op) {
      const Combine kernel = kernel_for(Op(op), Scalar(scalar));
      if (!kernel) continue;
      CAPTURE(scalar, op);
      // AVX2 multiplies bytes and 64-bit integers in several steps.
      const int most = Op(op) == Op::prod ? 20 : 12;
      CHECK(instructions_for(kernel, vectors * cut_alignment) - overhead <= vectors * most);
    }
  }
}

}  // namespace
}  // namespace venturi::test
