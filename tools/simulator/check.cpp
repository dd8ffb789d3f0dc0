#include "tools/simulator/check.h"

#include <algorithm>
#include <utility>

#include "algorithms/engine/chunk_order.h"
#include "tools/simulator/follow_blocks.h"

namespace venturi {
namespace {

using Index = StepGraph::Index;
using Vertex = StepGraph::Vertex;

/// Each byte of data stands for a number that grows by one along a stream, and reductions add them.
/// So the number of its first byte tells what a step holds.
class Meaning {
 public:
  explicit Meaning(const Shapes& shapes) : shapes_(shapes), scenario_(shapes.scenario()) {
    const Shape& shape = shapes.of(0);
    if (shape.parts.empty()) totals_.push_back(total_of(*shape.group));
    for (const Part& part : shape.parts) totals_.push_back(total_of(part.contributors));
  }

  [[nodiscard]] std::uint64_t of_input(int rank, std::uint64_t offset) const {
    if (!gathers_to_all(scenario_.collective)) return mark(rank) + offset;
    const Shape& shape = shapes_.of(rank);
    return mark(shape.group->ranks().front()) +
           shape.blocks.start(shape.group->position(shape.group->seat(rank))) + offset;
  }

  [[nodiscard]] std::uint64_t of_output(int rank, std::uint64_t offset) const {
    const Shape& shape = shapes_.of(rank);
    switch (traits(shape.collective).schedule) {
      case Schedule::bcast:
        return mark(shape.root) + offset;
      case Schedule::allgather:
        return mark((shape.remote != nullptr ? shape.remote : shape.group)->ranks().front()) +
               offset;
      case Schedule::reduce:
      case Schedule::allreduce:
        return sum_at(offset);
      case Schedule::reduce_scatter:
        return sum_at(shape.blocks.start(rank) + offset);
      case Schedule::direct:
        break;
    }
    const Origin origin = shapes_.origin(rank, offset);
    return mark(origin.rank) + origin.offset;
  }

 private:
  struct Total {
    std::uint64_t marks = 0;
    std::uint64_t ranks = 0;
  };

  static std::uint64_t mark(int rank) {
    const std::uint64_t scattered = (rank + std::uint64_t{1}) * 0x9e3779b97f4a7c15;
    return (scattered ^ (scattered >> 31)) * 0xbf58476d1ce4e5b9;
  }

  static Total total_of(const Group& group) {
    Total total;
    for (int n = 0; n < group.nodes(); ++n) {
      for (const int rank : group.node(n)) total = {total.marks + mark(rank), total.ranks + 1};
    }
    return total;
  }

  [[nodiscard]] std::uint64_t sum_at(std::uint64_t offset) const {
    const auto& parts = shapes_.of(0).parts;
    std::size_t part = 0;
    while (part + 1 < parts.size() && parts[part].range.end() <= offset) ++part;
    return totals_[part].marks + totals_[part].ranks * offset;
  }

  const Shapes& shapes_;
  const Scenario& scenario_;
  std::vector<Total> totals_;
};

bool covers(std::vector<ByteRange>& written, ByteRange wanted) {
  std::sort(written.begin(), written.end(),
            [](ByteRange a, ByteRange b) { return a.offset < b.offset; });
  std::uint64_t reached = wanted.offset;
  for (const ByteRange range : written) {
    if (range.offset <= reached) reached = std::max(reached, range.end());
  }
  return reached >= wanted.end();
}

void check_buffers(const Shapes& shapes, const StepGraph& graph, int rank) {
  std::vector<ByteRange> earlier_phases;
  std::vector<ByteRange> written;
  std::uint64_t bytes_written = 0;
  for (Index v = graph.first_of(rank); v < graph.first_of(rank + 1); ++v) {
    const Vertex& step = graph[v];
    if (v > graph.first_of(rank) && step.phase != graph[v - 1].phase) earlier_phases = written;
    if (step.input != StepGraph::absent &&
        !(step.rereads_output ? covers(earlier_phases, {step.input, step.bytes})
                              : step.input + step.bytes <= shapes.input_bytes(rank))) {
      throw ScheduleFault("a step reads data that is not there");
    }
    if (step.output == StepGraph::absent) continue;
    written.push_back({step.output, step.bytes});
    bytes_written += step.bytes;
  }
  if (bytes_written != shapes.output_bytes(rank) || !covers(written, {0, bytes_written})) {
    throw ScheduleFault("an output is not written exactly once");
  }
}

/// Plays the call with a step for a chunk. Later chunks follow in the same order.
class Rehearsal {
 public:
  Rehearsal(const Shapes& shapes, const StepGraph& graph)
      : graph_(graph), meaning_(shapes), states_(graph.size()), ranks_(shapes.scenario().ranks()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      ranks_[rank].next = graph.first_of(static_cast<int>(rank));
      to_visit_.push_back(static_cast<int>(rank));
    }
  }

  void run() {
    while (!to_visit_.empty()) {
      const int rank = to_visit_.back();
      to_visit_.pop_back();
      ranks_[rank].due = false;
      while (advance(rank)) {
      }
    }
    if (finished_ != graph_.size()) throw ScheduleFault("the ranks deadlock");
  }

 private:
  struct State {
    std::uint64_t value = 0;
    Index sends_left = 0;
    std::uint8_t arrived = 0;
    bool computed = false;
  };
  struct Rank {
    Index next = 0;
    bool due = true;
    std::vector<Index> live;
    /// Sends that wait for this rank to take up the step that receives them.
    std::vector<std::pair<Index, Index>> knocking;
  };

  void wake(int rank) {
    if (!std::exchange(ranks_[rank].due, true)) to_visit_.push_back(rank);
  }

  void deliver(Index from, Index to) {
    states_[to].value += states_[from].value;
    ++states_[to].arrived;
    if (--states_[from].sends_left == 0) wake(graph_[from].rank);
  }

  bool advance(int rank) {
    Rank& self = ranks_[rank];
    while (self.next < graph_.first_of(rank + 1) &&
           self.live.size() < ChunkOrder::smallest_window &&
           (self.live.empty() || graph_[self.live.front()].phase == graph_[self.next].phase)) {
      self.live.push_back(self.next++);
    }
    std::erase_if(self.knocking, [&](auto send) {
      if (send.second < self.next) deliver(send.first, send.second);
      return send.second < self.next;
    });
    for (const Index v : self.live) {
      const bool ready = states_[v].arrived == graph_[v].near_arrivals + graph_[v].far_arrivals;
      if (ready && !states_[v].computed) compute(v);
    }
    const auto retired = std::erase_if(
        self.live, [&](Index v) { return states_[v].computed && states_[v].sends_left == 0; });
    finished_ += static_cast<Index>(retired);
    return retired > 0;
  }

  void compute(Index v) {
    const Vertex& step = graph_[v];
    State& state = states_[v];
    state.computed = true;
    if (step.input != StepGraph::absent) {
      state.value += step.rereads_output ? meaning_.of_output(step.rank, step.input)
                                         : meaning_.of_input(step.rank, step.input);
    }
    if (step.output != StepGraph::absent &&
        state.value != meaning_.of_output(step.rank, step.output)) {
      throw ScheduleFault("an output gets the wrong data");
    }
    state.sends_left = static_cast<Index>(graph_.targets(v).size());
    for (const Index target : graph_.targets(v)) {
      ranks_[graph_[target].rank].knocking.emplace_back(v, target);
      wake(graph_[target].rank);
    }
  }

  const StepGraph& graph_;
  Meaning meaning_;
  std::vector<State> states_;
  std::vector<Rank> ranks_;
  std::vector<int> to_visit_;
  Index finished_ = 0;
};

}  // namespace

void check_schedule(const Shapes& shapes, const StepGraph& graph) {
  if (shapes.of(0).algorithm == Algorithm::merged) {
    follow_blocks(shapes);
  } else {
    for (int rank = 0; rank < shapes.scenario().ranks(); ++rank) check_buffers(shapes, graph, rank);
  }
  Rehearsal(shapes, graph).run();
}

}  // namespace venturi
