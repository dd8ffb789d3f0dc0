#include "tools/simulator/graph.h"

#include <algorithm>
#include <numeric>

namespace venturi {

StepGraph::StepGraph(const Shapes& shapes) {
  const int ranks = shapes.scenario().ranks();
  const auto start = [](std::optional<std::uint64_t> offset, const Pieces& pieces) {
    return pieces.ranges.empty() ? offset.value_or(absent) : absent;
  };
  // Until they are matched, edges hold the ranks that they go to.
  std::vector<std::vector<Index>> receives_from(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    first_vertex_.push_back(static_cast<Index>(vertices_.size()));
    const Plan plan = shapes.plan(rank);
    paced_ = plan.paced;
    for (std::size_t phase = 0; phase < plan.phase_count(); ++phase) {
      const std::shared_ptr<const Phase> steps = plan.phase(phase);
      for (std::size_t i = 0; i < steps->size(); ++i) {
        const std::shared_ptr<const Step> held = steps->at(i);
        if (!held) continue;
        const Step& step = *held;
        for (const auto* sources : {&step.from_near, &step.from_far}) {
          for (const int peer : *sources) {
            receives_from.at(peer).push_back(static_cast<Index>(vertices_.size()));
          }
        }
        vertices_.push_back(
            {step.bytes, start(step.input, step.input_pieces),
             start(step.output, step.output_pieces), static_cast<Index>(edges_.size()), rank,
             static_cast<std::uint16_t>(phase), static_cast<std::uint8_t>(step.from_near.size()),
             static_cast<std::uint8_t>(step.from_far.size()), step.rereads_output,
             static_cast<std::uint8_t>(step.to_far.size())});
        edges_.insert(edges_.end(), step.to_near.begin(), step.to_near.end());
        edges_.insert(edges_.end(), step.to_far.begin(), step.to_far.end());
      }
    }
  }
  first_vertex_.push_back(static_cast<Index>(vertices_.size()));
  vertices_.push_back({.first_edge = static_cast<Index>(edges_.size())});

  std::vector<Index> sends;
  for (int rank = 0; rank < ranks; ++rank) {
    const Index first = vertices_[first_of(rank)].first_edge;
    sends.resize(vertices_[first_of(rank + 1)].first_edge - first);
    std::iota(sends.begin(), sends.end(), first);
    std::stable_sort(sends.begin(), sends.end(),
                     [&](Index a, Index b) { return edges_[a] < edges_[b]; });
    const std::vector<Index> receives = std::move(receives_from[rank]);
    if (sends.size() != receives.size()) throw ScheduleFault("sends and receives differ in number");
    for (std::size_t i = 0; i < sends.size(); ++i) {
      if (static_cast<int>(edges_[sends[i]]) != vertices_[receives[i]].rank) {
        throw ScheduleFault("a send has no receive");
      }
      edges_[sends[i]] = receives[i];
    }
  }
  for (Index v = 0; v < size(); ++v) {
    for (const Index target : targets(v)) {
      if (vertices_[target].bytes != vertices_[v].bytes)
        throw ScheduleFault("a message changes size");
    }
  }
}

}  // namespace venturi
