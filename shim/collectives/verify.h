// VENTURI_MODE=verify: an accelerated call also runs natively, and the results are compared.
#pragma once

#include <vector>

#include "compress/accuracy.h"
#include "shim/collectives/transfer.h"

namespace venturi {

class Verification {
 public:
  Verification(const Invocation& call, const TransferSpec& spec, const Transfer& transfer);

  /// The calls that give the native result. They are to be made between the next two functions.
  [[nodiscard]] std::vector<Arguments> native_calls();
  void before_native_calls();
  /// Keeps their result, and puts back what our own call will write.
  void after_native_calls(Channel& channel);

  /// After the accelerated call: the largest difference. A broken promise stops the job.
  [[nodiscard]] double judge() const;

 private:
  /// What a sender may lose. It travels as words.
  struct Loss {
    Bound bound;
    /// The Element that its untyped bytes count as.
    std::int64_t bytes_as = 0;
  };

  /// A range of the output that one sender's bound applies to.
  struct Part {
    ByteRange range;
    Loss loss;
    /// Of all that its sender gave the call, where that may have been encoded together.
    std::optional<Marks> marks;
  };

  void find_parts(Channel& channel);
  [[nodiscard]] std::vector<Loss> losses_of_all(std::size_t count, std::optional<std::size_t> own,
                                                Channel& channel) const;
  [[nodiscard]] Edges carried_edges() const;
  [[nodiscard]] bool may_round_blocks_together() const;
  [[nodiscard]] bool measures_terms() const;
  [[nodiscard]] bool input_written() const { return call_.in_place && spec_.reduction; }
  [[nodiscard]] const UserBuffer& overwritten() const;
  [[nodiscard]] double judge_part(Part part, ConstBytes actual) const;
  template <class Real>
  [[nodiscard]] double judge_reals(Part part, ConstBytes actual, Element element,
                                   Bound bound) const;
  [[noreturn]] void fail(const std::string& what) const;

  const Invocation& call_;
  const TransferSpec& spec_;
  const Transfer& transfer_;
  /// A floating reduction, whose order changes its result.
  bool rounds_;
  bool native_is_wrong_;
  std::vector<Part> parts_;
  Loss own_loss_;
  Marks own_marks_;
  /// What the native call overwrites, and the magnitudes of what this rank adds to a sum.
  std::vector<std::byte> before_;
  std::vector<std::byte> terms_;
  std::vector<std::byte> expected_;
  /// The sums of the magnitudes of a floating sum's terms, and the largest scale among all ranks'.
  std::vector<std::byte> magnitudes_;
  double largest_contribution_ = 0;
};

}  // namespace venturi
