#include "algorithms/contributors.h"

#include <limits>

#include "test/catch.h"

namespace venturi {
namespace {

constexpr std::size_t count = 1 << 18;
constexpr std::uint64_t everywhere = ~std::uint64_t{0};

template <class T>
IdleSegments idle_in(const std::vector<T>& values, Op op, Scalar scalar) {
  return find_idle(std::as_bytes(std::span(values)), op, scalar);
}

TEST_CASE("only an op's own identity is idle") {
  const std::vector<float> zeros(count);
  CHECK(idle_in(zeros, Op::sum, Scalar::f32).identity == everywhere);
  CHECK(idle_in(zeros, Op::max, Scalar::f32).any() == 0);
  CHECK(idle_in(zeros, Op::prod, Scalar::f32).any() == 0);
  CHECK(idle_in(std::vector(count, -0.0F), Op::sum, Scalar::f32).any() == 0);
  CHECK(idle_in(std::vector(count, -1), Op::band, Scalar::i32).identity == everywhere);
  CHECK(idle_in(std::vector(count, std::numeric_limits<float>::lowest()), Op::max, Scalar::f32)
            .finite_extreme == everywhere);
}

TEST_CASE("one value makes only its own segment count") {
  std::vector<float> values(count);
  values.back() = 1;
  const std::vector<IdleSegments> by_rank{
      {everywhere}, idle_in(values, Op::sum, Scalar::f32), {everywhere}};
  const auto parts = split_by_contributors(Group::flat(3), by_rank, count * sizeof(float), 2);
  REQUIRE(parts.size() == 2);
  CHECK(parts[0].contributors.size() == 1);
  CHECK(parts[1].range.bytes == count * sizeof(float) / 64);
  CHECK(parts[1].contributors.contains(1));
  CHECK(!parts[1].contributors.contains(0));
  CHECK(parts[1].others == Idle::identity);
}

}  // namespace
}  // namespace venturi
