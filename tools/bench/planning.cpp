// Routes and plans each collective for one rank of a large job, with the library's own code and
// without MPI, and prints the time and the memory that it takes.
#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <new>
#include <stdexcept>

#include "algorithms/engine/chunk_order.h"
#include "algorithms/planner.h"
#include "config/routing/learner.h"
#include "config/routing/route_table.h"
#include "config/settings.h"
#include "shim/transport/peer_table.h"
#include "tools/described_call.h"

namespace {

std::size_t heap_bytes = 0;
std::size_t peak_heap_bytes = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* memory = std::malloc(std::max<std::size_t>(bytes, 1));  // NOLINT(*-no-malloc)
  if (memory == nullptr) throw std::bad_alloc();
  peak_heap_bytes = std::max(peak_heap_bytes, heap_bytes += malloc_usable_size(memory));
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  heap_bytes -= malloc_usable_size(memory);
  std::free(memory);  // NOLINT(*-no-malloc)
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

namespace venturi {
namespace {

constexpr std::uint64_t vector_bytes = 64 << 20;
constexpr std::uint64_t block_bytes = 64 << 10;
constexpr double mebibyte = 1 << 20;
constexpr double most_mebibytes = 8;

struct Machine {
  int ranks = 131'072;
  int nodes = 1'024;
  bool round_robin = false;
};

struct Case {
  Collective collective = Collective::bcast;
  bool inter = false;
  /// Half the nodes are idle in each segment, and no two segments are alike.
  bool idle = false;
};

class Alone final : public Learner::Team {
 public:
  void agree_on_maximum(std::span<std::int64_t> /*values*/) override {}
  bool data_compressible() override { return true; }
};

std::vector<Endpoint> endpoints_of(const Machine& machine) {
  std::vector<Endpoint> endpoints(machine.ranks);
  for (int rank = 0; rank < machine.ranks; ++rank) endpoints[rank].job_rank = rank;
  return endpoints;
}

Planner planner_of(const Machine& machine, bool inter) {
  std::vector<int> labels(machine.ranks);
  for (int rank = 0; rank < machine.ranks; ++rank) {
    labels[rank] = machine.round_robin ? rank % machine.nodes
                                       : int(std::int64_t(rank) * machine.nodes / machine.ranks);
  }
  const int local = inter ? machine.ranks / 2 : machine.ranks;
  return {Group(std::span(labels).first(local)),
          inter ? std::optional(Group(std::span(labels).subspan(local), local)) : std::nullopt, 0,
          Network::of({machine.nodes, true})};
}

/// Rank 0 of a new communicator. It is the root, and leads its node.
class Rank {
 public:
  Rank(const Machine& machine, Case call, const Policy& policy)
      : machine_(machine),
        case_(call),
        routes_(std::make_shared<Router>(policy)),
        peers_(endpoints_of(machine)),
        planner_(planner_of(machine, call.inter)) {}

  std::shared_ptr<const Plan> route_and_plan() {
    const Collective collective = case_.collective;
    const std::uint64_t block = has_one_vector(collective) ? vector_bytes : block_bytes;
    const bool one_block = has_one_vector(collective) || is_neighbourhood(collective);
    const Call call{collective,
                    case_.inter,
                    one_block ? block : block * planner_.peers().size(),
                    machine_.ranks,
                    machine_.nodes,
                    is_reduction(collective) ? std::optional(Op::sum) : std::nullopt};
    const Route decision =
        routes_.route(call, call.op ? std::optional(sum_of_doubles) : std::nullopt);
    if (!decision.accelerated()) throw std::runtime_error("the policy leaves a call native");
    Alone team;
    learner_.begin({collective}, call, team);
    const PlanRequest request{.collective = collective,
                              .algorithm = decision.action.algorithm,
                              .bytes = call.bytes,
                              .sent_block_bytes = block,
                              .received_block_bytes = block,
                              .idle = idle_bands()};
    if (!has_listed_counts(collective) && !is_routed_by_edge(collective)) {
      return planner_.plan(request);
    }
    return planner_.plan(request, listed_shape(request));
  }

  /// Takes up the first `chunks` chunks of each phase as the engine does. Returns their number.
  std::size_t walk(const Plan& plan, std::size_t chunks) {
    std::size_t taken = 0;
    for (std::size_t index = 0; index < plan.phase_count(); ++index) {
      const std::shared_ptr<const Phase> phase = plan.phase(index);
      ChunkOrder order(plan, *phase);
      for (std::size_t i = 0; i < chunks && !order.done(); ++i, ++taken, order.pop()) {
        const Step& step = *order.peek().step;
        for (const auto* peers : {&step.from_near, &step.from_far, &step.to_near, &step.to_far}) {
          for (const int peer : *peers) ++peers_.numbers(peer).last_send;
        }
      }
    }
    return taken;
  }

 private:
  [[nodiscard]] std::vector<IdleSegments> idle_bands() const {
    if (!case_.idle) return {};
    IdleNote note(planner_.local());
    // Stands for what the other ranks tell.
    const std::span<std::int64_t> words = note.words();
    for (std::size_t i = 0; i < words.size(); i += 2) {
      words[i] = std::int64_t(std::rotl(0x9e3779b97f4a7c15 * (i + 1), int(i)));
    }
    note.add(0, {});
    return note.by_band();
  }

  Shape listed_shape(const PlanRequest& request) {
    const Collective collective = request.collective;
    const auto bytes_of = [](int rank) { return block_bytes + 32 * std::uint64_t(rank % 7); };
    Shape shape = planner_.shape_of(request);
    if (!is_direct(collective)) {
      shape.blocks = Blocks(planner_.local().size(), bytes_of);
      if (case_.inter) shape.remote_blocks = Blocks(planner_.peers().size(), bytes_of);
      return shape;
    }
    const int peers = is_neighbourhood(collective) ? std::min(26, machine_.ranks) : machine_.ranks;
    const Blocks blocks(peers, bytes_of);
    std::vector<Edge> edges(peers);
    for (int peer = 0; peer < peers; ++peer) edges[peer] = {peer, blocks[peer]};
    if (traits(collective).root != Root::receives) shape.sends = edges;
    if (traits(collective).root != Root::sends) shape.receives = std::move(edges);
    return shape;
  }

  Machine machine_;
  Case case_;
  RouteTable routes_;
  PeerTable peers_;
  Planner planner_;
  Learner learner_;
};

/// The least processor time of a few runs.
template <class Run>
double microseconds_of(Run run) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return double(time.tv_sec) * 1e6 + double(time.tv_nsec) / 1e3;
  };
  double least = 1e300;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const double start = now();
    run();
    least = std::min(least, now() - start);
  }
  return least;
}

/// Whether a call without a list of counts stayed within its memory.
bool measure(const Machine& machine, Case call, const Policy& policy) {
  const std::size_t before = peak_heap_bytes = heap_bytes;
  const double first = microseconds_of([&] {
    Rank fresh(machine, call, policy);
    fresh.walk(*fresh.route_and_plan(), 1);
  });
  Rank rank(machine, call, policy);
  const double repeated = microseconds_of([&] { rank.walk(*rank.route_and_plan(), 1); });
  const std::shared_ptr<const Plan> plan = rank.route_and_plan();
  std::size_t chunks = 0;
  const double walk = microseconds_of([&] { chunks = rank.walk(*plan, SIZE_MAX); });
  const double mebibytes = double(peak_heap_bytes - before) / mebibyte;
  fmt::print("{:<30}{:<11}{:>9.2f}{:>13.1f}{:>10.2f}{:>9}{:>12.0f}\n",
             fmt::format("{}{}{}", name(call.collective), call.inter ? ", two groups" : "",
                         call.idle ? ", idle ranks" : ""),
             name(plan->algorithm), first / 1e3, repeated, mebibytes, chunks,
             walk * 1e3 / double(std::max<std::size_t>(chunks, 1)));
  return has_listed_counts(call.collective) || mebibytes <= most_mebibytes;
}

Machine parse(std::span<char*> words) {
  Machine machine;
  std::vector<int*> counts{&machine.nodes, &machine.ranks};
  for (const std::string_view word : words) {
    if (word == "--round-robin") {
      machine.round_robin = true;
    } else if (!counts.empty() &&
               std::from_chars(word.begin(), word.end(), *counts.back()).ptr == word.end()) {
      counts.pop_back();
    } else {
      throw std::runtime_error("usage: planning [RANKS [NODES]] [--round-robin]");
    }
  }
  if (machine.nodes < 2 || machine.ranks < machine.nodes) {
    throw std::runtime_error("there must be two nodes at least, and no fewer ranks than nodes");
  }
  return machine;
}

bool measure_all(const Machine& machine) {
  // The built-in rules do not take Reduce_scatter among so many ranks.
  const Policy policy = load_settings(nullptr, "[[rule]]").policy;
  fmt::print("{} ranks on {} nodes\n{:<30}{:<11}{:>9}{:>13}{:>10}{:>9}{:>12}\n", machine.ranks,
             machine.nodes, "call", "algorithm", "first ms", "repeated us", "peak MiB", "chunks",
             "ns a chunk");
  bool fits = true;
  for (const Collective c : collectives) {
    fits &= measure(machine, {c}, policy);
    if (is_reduction(c) && has_one_vector(c)) fits &= measure(machine, {c, false, true}, policy);
    if (has_inter_schedule(c)) fits &= measure(machine, {c, true}, policy);
  }
  return fits;
}

}  // namespace
}  // namespace venturi

int main(int count, char** words) try {
  if (venturi::measure_all(venturi::parse(std::span(words, count).subspan(1)))) return 0;
  fmt::print(stderr, "planning: a call without counts took over {} MiB\n", venturi::most_mebibytes);
  return 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "planning: {}\n", error.what());
  return 2;
}
