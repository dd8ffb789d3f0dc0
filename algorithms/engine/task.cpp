#include "algorithms/engine/task.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "algorithms/engine/codec_timer.h"
#include "compress/float_environment.h"

namespace venturi {
namespace {

/// What an encoding may lose that spends `spent` of the bound's `shares`.
Bound share_of(Bound bound, int spent, int shares) {
  if (spent == shares) return bound;
  const FloatEnvironment standard;
  const auto part_of = [&](double error) {
    return std::nextafter(std::nextafter(error / shares, 0.0) * spent, 0.0);
  };
  // Relative errors compound, and (1 + r / (n (1 + r)))^n is at most 1 + r.
  const Bound share{part_of(bound.absolute), part_of(bound.relative / (1 + bound.relative)),
                    part_of(bound.range)};
  // A share that underflows must not pass for "no bound of this kind".
  const bool vanished = (share.absolute > 0) != (bound.absolute > 0) ||
                        (share.relative > 0) != (bound.relative > 0) ||
                        (share.range > 0) != (bound.range > 0);
  return vanished ? Bound{} : share;
}

/// How many lossy frames have gone into a task's far arrivals, which all ranks count since they
/// have agreed on one bound. Only an Allreduce's result uses it. Its partial results hold half the
/// shares, and plain values, which carry no count, are taken to have spent them all.
int roundings_before(const Task& task) {
  const Step& step = *task.chunk.step;
  const auto most = static_cast<std::uint32_t>(step.bound_shares / 2);
  std::uint32_t roundings = 0;
  for (const Arrival& arrival : std::span(task.arrivals).subspan(step.from_near.size())) {
    const bool is_frame = arrival.message.size() != task.chunk.range.bytes;
    roundings += is_frame ? std::min(roundings_of(arrival.message), most) : most;
  }
  return static_cast<int>(std::min(roundings, most));
}

/// Each partial result of a reduction is rounded, with a share of the bound. Minima and maxima can
/// do better where all ranks have one grid, since a value on it is not moved again: they are
/// snapped to it with the whole bound, and encoded exactly. zfp has no grid, and a range bound no
/// common one.
Encoding encoding_for(const Task& task, const Work& work) {
  const Step& step = *task.chunk.step;
  Encoding encoding = work.encoding;
  encoding.exact = step.coding == Coding::again;
  if (work.reduction == nullptr || !encoding.bound.allows_loss()) return encoding;
  encoding.exact =
      work.reduction->op != Op::sum && encoding.codec != Codec::zfp && encoding.bound.range == 0;
  if (encoding.exact) return encoding;
  const int roundings = roundings_before(task);
  encoding.roundings = roundings;
  encoding.bound =
      share_of(encoding.bound, step.output ? step.bound_shares - roundings : 1, step.bound_shares);
  return encoding;
}

void copy(ConstBytes from, Bytes to) {
  if (from.data() != to.data()) std::memmove(to.data(), from.data(), from.size());
}

class Computation {
 public:
  Computation(Task& task, const Work& work, Tools& tools)
      : task_(task),
        step_(*task.chunk.step),
        work_(work),
        tools_(tools),
        size_(task.chunk.range.bytes),
        operand_(tools.operand.get(), size_) {}

  void run() {
    const bool encoding_wanted = encodes(step_, work_);
    Encoding encoding = encoding_wanted ? encoding_for(task_, work_) : Encoding{};

    take_input();
    if (work_.passes_scales() && (step_.partial_to_near || encoding.bound.range > 0)) {
      const VectorEnvironment standard;
      timed([&] { task_.scale = scale_of_contributions(); });
      encoding.scale = task_.scale;
    }
    add_local_values();
    for (const Arrival& arrival : std::span(task_.arrivals).subspan(step_.from_near.size())) {
      add(arrival.message);
    }
    if (work_.reduction != nullptr && encoding.exact && encoding.bound.allows_loss()) {
      timed([&] { snap(encoding.element, encoding.bound, values_, task_.place); });
      values_ = task_.place;
    }

    ConstBytes frame;
    if (encoding_wanted) frame = encode_values(encoding);
    const bool sends_values = !step_.to_near.empty() || (frame.empty() && !step_.to_far.empty());
    if (work_.overlapping && sends_values) {
      copy(values_, task_.place);
      values_ = task_.place;
    }
    if (task_.slot) copy(values_, task_.shared);
    if (task_.output != nullptr) {
      copy(values_, {task_.output, size_});
    } else if (step_.output) {
      work_.output_of(step_).write(task_.chunk.range.offset, values_);
    }
    task_.values = values_;
    task_.message = frame.empty() ? values_ : frame;
  }

 private:
  template <class Function>
  void timed(Function function) {
    const CodecTimer timer(task_.codec_time);
    function();
  }

  void take_input() {
    if (task_.input != nullptr) {
      values_ = {task_.input, size_};
    } else if (step_.input) {
      work_.input_of(step_).read(task_.chunk.range.offset, task_.place);
      values_ = task_.place;
    }
  }

  /// Not inlined, lest arithmetic move out of the caller's environment.
  [[nodiscard, gnu::noinline]] double scale_of_contributions() const {
    double largest = range_scale(work_.encoding.element, values_);
    for (const Arrival& arrival : task_.arrivals) {
      const bool is_frame = arrival.message.size() != size_;
      largest = std::max(largest, is_frame ? scale_of(arrival.message) : arrival.scale);
    }
    return largest;
  }

  void add_local_values() {
    for (const Arrival& arrival : std::span(task_.arrivals).first(step_.from_near.size())) {
      add(arrival.message);
    }
    if (step_.idle != Idle::none) add_idle_ranks();
  }

  // The identity still matters: -0.0 + 0.0 is 0.0, and 5 LOR 0 is 1.
  void add_idle_ranks() {
    const Pattern pattern =
        idle_pattern(work_.reduction->op, work_.reduction->scalar, step_.idle).value();
    for (std::size_t i = 0; i < size_; i += pattern.size()) {
      // The operand has room for a last whole pattern.
      std::memcpy(operand_.data() + i, pattern.data(), pattern.size());
    }
    add(operand_);
  }

  void add(ConstBytes message) {
    if (message.size() != size_) {
      const Bytes decoded = values_.empty() ? task_.place : operand_;
      decode_into(message, decoded);
      message = decoded;
    }
    if (values_.empty()) {
      values_ = message;
      return;
    }
    work_.reduction->combine(values_, message, task_.place);
    values_ = task_.place;
  }

  void decode_into(ConstBytes frame, Bytes chunk) {
    bool intact = false;
    timed([&] { intact = decode(frame, chunk, tools_.workspace); });
    if (!intact) {
      throw std::length_error(
          "a message is corrupt, or the ranks passed different amounts of data");
    }
  }

  ConstBytes encode_values(const Encoding& encoding) {
    Encoded encoded;
    timed([&] { encoded = encode(encoding, values_, task_.frame_room, tools_.workspace); });
    const ConstBytes frame = task_.frame_room.first(encoded.frame_bytes);
    if (!frame.empty() && encoded.lossy && (step_.output || !step_.to_near.empty())) {
      decode_into(frame, task_.place);
      values_ = task_.place;
    }
    return frame;
  }

  Task& task_;
  const Step& step_;
  const Work& work_;
  Tools& tools_;
  std::size_t size_;
  Bytes operand_;
  ConstBytes values_;
};

}  // namespace

bool encodes(const Step& step, const Work& work) {
  if (step.coding == Coding::none || work.encoding.codec == Codec::raw) return false;
  // Without a far target the only use of an encoding is to round values for later phases.
  return !step.to_far.empty() || work.encoding.bound.allows_loss();
}

bool adds_into_arrival(const Task& task, const Work& work) {
  const Step& step = *task.chunk.step;
  // Nothing may be written to the place before that arrival has been read.
  return work.reduction != nullptr && !work.reduction->calls_mpi &&
         !work.encoding.bound.allows_loss() && task.input != nullptr && step.idle == Idle::none &&
         step.from_near.empty() && !step.from_far.empty() &&
         task.arrivals.front().message.size() == task.chunk.range.bytes;
}

void compute(Task& task, const Work& work, Tools& tools) { Computation(task, work, tools).run(); }

}  // namespace venturi
