#include "shim/sends/verify_frame.h"

#include <fmt/format.h>

#include <algorithm>

#include "compress/accuracy.h"
#include "compress/element.h"
#include "compress/float_environment.h"
#include "shim/log.h"
#include "shim/sends/message.h"

namespace venturi::p2p {
namespace {

[[noreturn]] void fail(std::size_t bytes, const std::string& what) {
  stop_job(fmt::format("verify: a promise is broken on rank {} in send of {} bytes: {}", job_rank(),
                       bytes, what));
}

}  // namespace

double verify_frame(ConstBytes frame, const UserBuffer& message, const Encoding& encoding) {
  const FloatEnvironment standard;
  std::vector<std::byte> sent(message.size());
  std::vector<std::byte> decoded(message.size());
  message.read(0, sent);
  const UserBuffer::Block all{0, std::ssize(decoded), MPI_BYTE};
  if (!decode_frame(frame, UserBuffer(decoded.data(), {&all, 1}), decoded.size())) {
    fail(sent.size(), "its frame does not decode");
  }
  if (decoded == sent) return 0;
  if (!encoding.bound.allows_loss()) fail(sent.size(), "its frame decodes to other bits");
  const std::ptrdiff_t tail = std::ssize(sent) % word_bytes_of(encoding.element);
  if (!std::equal(sent.end() - tail, sent.end(), decoded.end() - tail)) {
    fail(sent.size(), "the bytes after its last value decode to other bits");
  }
  const Accuracy accuracy = compare(encoding.element, encoding.bound, sent, decoded);
  if (accuracy.violations > 0) {
    fail(sent.size(), fmt::format("{} values would move further than is allowed, by up to {}",
                                  accuracy.violations, accuracy.largest_error));
  }
  return accuracy.largest_error;
}

}  // namespace venturi::p2p
