#include "shim/call/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "compress/float_environment.h"
#include "shim/call/native.h"
#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {
namespace {

// In pieces, since device memory moves in messages with an int for a count.
constexpr std::size_t piece_bytes = 1 << 30;

std::vector<std::byte> contents_of(const UserBuffer& buffer) {
  std::vector<std::byte> data(buffer.size());
  for (std::size_t i = 0; i < data.size(); i += piece_bytes) {
    buffer.read(i, Bytes(data).subspan(i, std::min(piece_bytes, data.size() - i)));
  }
  return data;
}

void restore(const UserBuffer& buffer, ConstBytes data) {
  for (std::size_t i = 0; i < data.size(); i += piece_bytes) {
    buffer.write(i, data.subspan(i, std::min(piece_bytes, data.size() - i)));
  }
}

template <class Real>
Real real_at(const std::vector<std::byte>& data, std::size_t index) {
  Real value{};
  std::memcpy(&value, &data[index * sizeof(Real)], sizeof(Real));
  return value;
}

template <class Real>
void drop_signs(std::vector<std::byte>& data) {
  for (std::size_t i = 0; i < data.size() / sizeof(Real); ++i) {
    const Real magnitude = std::abs(real_at<Real>(data, i));
    std::memcpy(&data[i * sizeof(Real)], &magnitude, sizeof(Real));
  }
}

}  // namespace

Verification::Verification(const Arguments& arguments, const Facts& facts,
                           const Operation& operation, const Call& call,
                           const std::optional<Reduction>& reduction)
    : arguments_(arguments),
      facts_(facts),
      operation_(operation),
      call_(call),
      rounds_(reduction && is_floating(reduction->scalar)) {
  const FloatEnvironment untrapped(FloatEnvironment::Rounding::as_program);
  if (rounds_ && call.op == Op::sum && reduction->scalar != Scalar::other_floating)
    sum_magnitudes();

  // The old output is put back too, so that a byte that our call fails to write is noticed.
  const bool written = facts.receive.arity != Arity::none;
  const bool input_written = written && facts.in_place && is_reduction(call.collective);
  const UserBuffer& overwritten = input_written ? operation.input() : operation.output();
  const std::vector<std::byte> before = contents_of(overwritten);
  Arguments native = arguments;
  // MPICH 4.0 crashes in some reductions in place.
  if (input_written) native.send.buffer = before.data();
  check_raised(call_native(native));
  expected_ = contents_of(operation.output());
  if (written) restore(overwritten, before);
}

void Verification::sum_magnitudes() {
  std::vector<std::byte> terms = contents_of(operation_.input());
  (is_single(operation_.input().element()) ? drop_signs<float> : drop_signs<double>)(terms);
  magnitudes_.resize(operation_.output().size());
  Arguments sum = arguments_;
  // MPICH 4.0 rejects a null buffer even at MPI_ROOT, which sends nothing.
  if (!terms.empty()) sum.send.buffer = terms.data();
  sum.receive.buffer = magnitudes_.data();
  check_raised(call_native(sum));
}

double Verification::judge(const Action& action) const {
  const FloatEnvironment standard;
  const std::vector<std::byte> actual = contents_of(operation_.output());
  if (actual == expected_) return 0;

  const Element element = operation_.output().element();
  const Bound bound = bound_for(action, element, call_.op);
  if (is_floating(element) && (bound.allows_loss() || rounds_)) {
    return is_single(element) ? judge_reals<float>(actual, bound)
                              : judge_reals<double>(actual, bound);
  }
  // Neither packed data nor a long double tells us what its values are.
  if (rounds_ || (action.bound.allows_loss() && facts_.receive.side->type == MPI_PACKED)) return 0;
  const auto differs = std::mismatch(actual.begin(), actual.end(), expected_.begin()).first;
  fail(fmt::format("byte {} differs from the native result", differs - actual.begin()));
}

template <class Real>
double Verification::judge_reals(const std::vector<std::byte>& actual, Bound bound) const {
  using Limits = std::numeric_limits<Real>;
  constexpr double unlimited = std::numeric_limits<double>::infinity();
  const bool complex_product = call_.op == Op::prod && is_complex(operation_.output().element());
  double largest = 0;
  for (std::size_t i = 0; i < actual.size() / sizeof(Real); ++i) {
    if (std::memcmp(&actual[i * sizeof(Real)], &expected_[i * sizeof(Real)], sizeof(Real)) == 0)
      continue;
    const double ours = real_at<Real>(actual, i);
    const double native = real_at<Real>(expected_, i);
    double scale = magnitudes_.empty() ? std::abs(native) : real_at<Real>(magnitudes_, i);
    if (complex_product) scale += std::abs(real_at<Real>(expected_, i ^ 1));
    // Where a reduction overflows or meets a NaN, its order decides the result.
    const bool overflows = call_.op == Op::prod && !std::isfinite(ours);
    if (rounds_ && (!std::isfinite(scale) || std::isnan(ours) || overflows)) continue;

    double allowed = std::min(bound.absolute > 0 ? bound.absolute : unlimited,
                              bound.relative > 0 ? bound.relative * scale : unlimited);
    if (!bound.allows_loss()) allowed = 0;
    if (call_.op == Op::sum || call_.op == Op::prod) {
      allowed += 4 * call_.ranks * (Limits::epsilon() * (scale + allowed) + Limits::min());
    }
    const double error = std::abs(ours - native);
    if (!(error <= allowed) || !std::isfinite(error)) {
      fail(fmt::format(
          "value {} is {} where the native result is {}, and only {} is allowed between them", i,
          ours, native, allowed));
    }
    largest = std::max(largest, error);
  }
  return largest;
}

void Verification::fail(const std::string& what) const {
  stop_job(arguments_.comm, Speaker::this_rank,
           fmt::format("verify: a promise is broken on rank {} in {} of {} bytes: {}", job_rank(),
                       name(call_.collective), call_.bytes, what));
}

}  // namespace venturi
