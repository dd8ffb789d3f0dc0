#include "shim/requests/verify_frame.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "compress/float_environment.h"
#include "compress/frame.h"
#include "shim/log.h"
#include "shim/requests/message.h"

namespace venturi::p2p {
namespace {

[[noreturn]] void fail(std::size_t bytes, const std::string& what) {
  stop_job(fmt::format("verify: a promise is broken on rank {} in send of {} bytes: {}", job_rank(),
                       bytes, what));
}

template <class Real>
double largest_difference(ConstBytes sent, ConstBytes decoded, Element element, Bound bound) {
  const auto limit = [](double factor, double scale) {
    return factor > 0 ? factor * scale : std::numeric_limits<double>::infinity();
  };
  const double for_all =
      std::min(limit(bound.absolute, 1), limit(bound.range, largest_magnitude(element, sent)));
  double largest = 0;
  for (std::size_t at = 0; at < sent.size(); at += sizeof(Real)) {
    if (std::memcmp(&sent[at], &decoded[at], sizeof(Real)) == 0) continue;
    const Real value = load_as<Real>(&sent[at]);
    const double arrives = load_as<Real>(&decoded[at]);
    const double allowed =
        std::isnormal(value) ? std::min(for_all, limit(bound.relative, std::abs(value))) : 0;
    const double error = std::abs(arrives - value);
    if (!(error <= allowed) || !std::isnormal(value)) {
      fail(sent.size(), fmt::format("value {} is {} but arrives as {}, and only {} is allowed",
                                    at / sizeof(Real), value, arrives, allowed));
    }
    largest = std::max(largest, error);
  }
  return largest;
}

}  // namespace

double verify_frame(ConstBytes frame, const UserBuffer& message, Bound bound) {
  const FloatEnvironment standard;
  std::vector<std::byte> sent(message.size());
  std::vector<std::byte> decoded(message.size());
  message.read(0, sent);
  const UserBuffer::Block all{0, std::ssize(decoded), MPI_BYTE};
  if (!decode_frame(frame, UserBuffer(decoded.data(), {&all, 1}), decoded.size())) {
    fail(sent.size(), "its frame does not decode");
  }
  if (decoded == sent) return 0;
  if (!bound.allows_loss()) fail(sent.size(), "its frame decodes to other bits");
  return (is_single(message.element())
              ? largest_difference<float>
              : largest_difference<double>)(sent, decoded, message.element(), bound);
}

}  // namespace venturi::p2p
