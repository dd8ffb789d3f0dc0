#include "tools/simulator/follow_blocks.h"

#include <algorithm>
#include <map>

namespace venturi {
namespace {

struct Block {
  int from = -1;
  int to = -1;
  friend bool operator==(Block, Block) = default;
};
using Message = std::vector<Block>;

class RankMemory {
 public:
  RankMemory(int rank, int ranks, std::uint64_t block_bytes)
      : rank_(rank), block_bytes_(block_bytes), sent_(ranks), written_(ranks) {}

  Message read(const Pieces& pieces) {
    Message message;
    for (const std::size_t place : places(pieces)) {
      if (place >= (pieces.staged ? staged_.size() : sent_.size()) ||
          (!pieces.staged && written_[place])) {
        throw ScheduleFault("a step reads data that is not there");
      }
      if (!pieces.staged) sent_[place] = true;
      message.push_back(pieces.staged ? staged_[place] : Block{rank_, static_cast<int>(place)});
    }
    return message;
  }

  void write(const Pieces& pieces, const Message& message) {
    const std::vector<std::size_t> targets = places(pieces);
    if (targets.size() != message.size()) throw ScheduleFault("a message changes size");
    for (std::size_t i = 0; const std::size_t place : targets) {
      const Block block = message[i++];
      if (pieces.staged) {
        staged_.resize(std::max(staged_.size(), place + 1));
        staged_[place] = block;
        continue;
      }
      if (block != Block{static_cast<int>(place), rank_}) {
        throw ScheduleFault("an output gets the wrong data");
      }
      if (written_[place]) throw ScheduleFault("an output is not written exactly once");
      if (!sent_[place]) throw ScheduleFault("a block is overwritten before it is sent");
      written_[place] = true;
    }
  }

  [[nodiscard]] bool complete() const {
    return std::find(written_.begin(), written_.end(), false) == written_.end();
  }

 private:
  [[nodiscard]] std::vector<std::size_t> places(const Pieces& pieces) const {
    std::vector<std::size_t> found;
    for (const ByteRange range : pieces.ranges) {
      if (range.offset % block_bytes_ != 0 || range.bytes % block_bytes_ != 0) {
        throw ScheduleFault("a step cuts a block");
      }
      if (pieces.staged && range.end() > staging_bytes) throw ScheduleFault("too much is staged");
      for (std::uint64_t at = range.offset; at < range.end(); at += block_bytes_) {
        found.push_back(at / block_bytes_);
      }
    }
    return found;
  }

  int rank_;
  std::uint64_t block_bytes_;
  std::vector<bool> sent_;
  std::vector<bool> written_;
  std::vector<Block> staged_;
};

/// Plays one phase on all ranks: first every read, and then every write.
void play(std::span<const Plan> plans, std::size_t phase, std::span<RankMemory> memories) {
  struct Write {
    int from;
    int to;
    Pieces pieces;
  };
  std::vector<Write> writes;
  std::multimap<std::pair<int, int>, Message> in_flight;
  for (int rank = 0; rank < std::ssize(plans); ++rank) {
    const std::shared_ptr<const Phase> steps = plans[rank].phase(phase);
    for (std::size_t i = 0; i < steps->size(); ++i) {
      const std::shared_ptr<const Step> step = steps->at(i);
      const auto peer = [rank](const std::vector<int>& near, const std::vector<int>& far) {
        if (!near.empty()) return near.front();
        return far.empty() ? rank : far.front();
      };
      if (step->input) {
        Message message = memories[rank].read(step->input_pieces);
        if (step->coding != Coding::none &&
            std::ranges::any_of(message, [rank](Block block) { return block.from != rank; })) {
          throw ScheduleFault("a rank encodes another's data");
        }
        in_flight.emplace(std::pair(rank, peer(step->to_near, step->to_far)), std::move(message));
      }
      if (step->output) {
        writes.push_back({peer(step->from_near, step->from_far), rank, step->output_pieces});
      }
    }
  }
  for (const Write& write : writes) {
    const std::pair ends(write.from, write.to);
    const auto message = in_flight.lower_bound(ends);
    if (message == in_flight.end() || message->first != ends) {
      throw ScheduleFault("a receive has no send in its phase");
    }
    memories[write.to].write(write.pieces, message->second);
    in_flight.erase(message);
  }
}

}  // namespace

void follow_blocks(const Shapes& shapes) {
  const int ranks = shapes.scenario().ranks();
  std::vector<Plan> plans;
  std::vector<RankMemory> memories;
  for (int rank = 0; rank < ranks; ++rank) {
    plans.push_back(shapes.plan(rank));
    memories.emplace_back(rank, ranks, shapes.of(rank).bytes);
  }
  for (std::size_t phase = 0; phase < plans[0].phase_count(); ++phase) play(plans, phase, memories);
  if (!std::ranges::all_of(memories, &RankMemory::complete)) {
    throw ScheduleFault("an output is not written exactly once");
  }
}

}  // namespace venturi
