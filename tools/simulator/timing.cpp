#include "tools/simulator/timing.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>

#include "algorithms/engine/chunk_order.h"

namespace venturi {
namespace {

using Index = StepGraph::Index;

template <class T>
using EarliestFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// The chunks that one step sends to one far target.
struct Wire {
  Index from;
  Index to;
  std::uint64_t sent = 0;
  std::uint64_t delivered = 0;
  bool queued = false;
};

/// A step that touches the network.
struct Station {
  std::uint64_t bytes;
  int node;
  int phase;
  std::vector<Index> in;
  std::vector<Index> out;
};

struct Node {
  /// Phase, turn and wire.
  EarliestFirst<std::tuple<int, std::uint64_t, Index>> ready;
  /// Messages to send or receive, by phase.
  std::vector<std::uint64_t> messages_left;
  int phase = 0;
  bool sending = false;
  double receiving_until = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_in = 0;
};

class Switch {
 public:
  Switch(const Shapes& shapes, const StepGraph& graph, const LinkModel& link)
      : link_(link), chunk_bytes_(shapes.of(0).chunk_bytes), paced_(graph.paced()) {
    const std::vector<int>& node_of = shapes.scenario().nodes;
    nodes_.resize(*std::max_element(node_of.begin(), node_of.end()) + 1);
    std::unordered_map<Index, Index> numbers;
    const auto station = [&](Index v) {
      const auto [entry, is_new] = numbers.try_emplace(v, static_cast<Index>(stations_.size()));
      if (is_new) stations_.push_back({graph[v].bytes, node_of[graph[v].rank], graph[v].phase});
      return entry->second;
    };
    for (Index v = 0; v < graph.size(); ++v) {
      for (const Index target : graph.far_targets(v)) connect(station(v), station(target));
    }
  }

  Timing run() {
    for (Index wire = 0; wire < wires_.size(); ++wire) offer(wire);
    for (Node& node : nodes_) send_next(node);
    while (!events_.empty()) {
      const auto [time, arrives, index] = events_.top();
      events_.pop();
      now_ = time;
      const Station& station = stations_[arrives ? wires_[index].to : wires_[index].from];
      Node& node = nodes_[station.node];
      if (arrives) {
        ++wires_[index].delivered;
        for (const Index onward : station.out) offer(onward);
      } else {
        node.sending = false;
      }
      --node.messages_left[station.phase];
      send_next(node);
    }
    Timing timing{now_};
    for (const Node& node : nodes_) {
      timing.link_bytes = std::max({timing.link_bytes, node.bytes_in, node.bytes_out});
    }
    return timing;
  }

 private:
  [[nodiscard]] std::uint64_t chunks(const Station& station) const {
    return divide_up(station.bytes, chunk_bytes_);
  }

  void connect(Index from, Index to) {
    stations_[from].out.push_back(static_cast<Index>(wires_.size()));
    stations_[to].in.push_back(static_cast<Index>(wires_.size()));
    wires_.push_back({from, to});
    for (const Station* end : {&stations_[from], &stations_[to]}) {
      auto& left = nodes_[end->node].messages_left;
      left.resize(std::max<std::size_t>(left.size(), end->phase + 1));
      left[end->phase] += chunks(*end);
    }
  }

  void offer(Index index) {
    Wire& wire = wires_[index];
    const Station& source = stations_[wire.from];
    std::uint64_t computed = chunks(source);
    for (const Index in : source.in) computed = std::min(computed, wires_[in].delivered);
    if (wire.queued || wire.sent == computed) return;
    wire.queued = true;
    nodes_[source.node].ready.emplace(source.phase, turn_of(wire.sent, chunks(source), paced_),
                                      index);
  }

  void send_next(Node& node) {
    if (node.sending || node.ready.empty()) return;
    const auto [phase, turn, index] = node.ready.top();
    while (node.phase < phase && node.messages_left[node.phase] == 0) ++node.phase;
    if (node.phase < phase) return;
    node.ready.pop();

    Wire& wire = wires_[index];
    const std::uint64_t bytes =
        std::min(chunk_bytes_, stations_[wire.from].bytes - wire.sent++ * chunk_bytes_);
    const double duration =
        link_.overhead_seconds + static_cast<double>(bytes) / link_.bytes_per_second;
    Node& target = nodes_[stations_[wire.to].node];
    target.receiving_until =
        std::max(target.receiving_until, now_ + link_.latency_seconds) + duration;
    node.sending = true;
    node.bytes_out += bytes;
    target.bytes_in += bytes;
    events_.emplace(now_ + duration, false, index);
    events_.emplace(target.receiving_until, true, index);
    wire.queued = false;
    offer(index);
  }

  LinkModel link_;
  std::uint64_t chunk_bytes_;
  bool paced_;
  std::vector<Node> nodes_;
  std::vector<Station> stations_;
  std::vector<Wire> wires_;
  /// When, whether a message arrives or has left, and on which wire.
  EarliestFirst<std::tuple<double, bool, Index>> events_;
  double now_ = 0;
};

}  // namespace

Timing time_schedule(const Shapes& shapes, const StepGraph& graph, const LinkModel& link) {
  return Switch(shapes, graph, link).run();
}

}  // namespace venturi
