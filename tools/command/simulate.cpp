// `venturi simulate`: checks a schedule for a machine of any size, and times it on a model network.

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <memory>

#include "algorithms/cost.h"
#include "config/routing/router.h"
#include "config/values.h"
#include "tools/command/commands.h"
#include "tools/command/model_link.h"
#include "tools/described_call.h"
#include "tools/simulator/check.h"
#include "tools/simulator/timing.h"

namespace venturi {
namespace {

constexpr std::uint64_t most_steps = 150'000'000;
/// The check of a merged Alltoall follows the block of every pair of ranks.
constexpr int most_merging_ranks = 4096;

struct SimulateOptions {
  std::string collective;
  std::string size;
  std::string algorithm = "auto";
  int nodes = 2;
  int other_nodes = 0;
  int per_node = 1;
  double gigabits = model_gigabits;
  double latency = 1e6 * seconds_on_model_link(Network().latency);
  double overhead = 1e6 * seconds_on_model_link(Network().overhead);
};

Scenario scenario_of(const SimulateOptions& options, Collective collective, std::uint64_t bytes) {
  Scenario scenario{collective,
                    static_cast<Algorithm>(parse_name(options.algorithm, algorithm_names))};
  if (scenario.algorithm == Algorithm::native)
    throw std::runtime_error("native MPI cannot be simulated");
  if (options.other_nodes > 0 && !gathers_to_all(collective)) {
    throw std::runtime_error("--other-nodes is for allgather and allgatherv");
  }
  if (options.other_nodes > 0) scenario.first_group = options.nodes * options.per_node;

  for (const int nodes : {options.nodes, options.other_nodes}) {
    const int ranks = nodes * options.per_node;
    for (int rank = 0; rank < ranks; ++rank) {
      scenario.nodes.push_back(scenario.ranks() / options.per_node);
      scenario.blocks.push_back(divide_up(bytes, block_count(collective, ranks)));
    }
  }
  return scenario;
}

/// What the policy makes of the call, taken to be on doubles and to sum them. An Alltoallv or
/// Alltoallw that it merges becomes the Alltoall that moves its data alike.
Route route_of(Scenario& scenario, std::uint64_t bytes) {
  const Collective collective = scenario.collective;
  const bool reduces = is_reduction(collective);
  Call call{collective,
            scenario.first_group > 0,
            size_for_rules(collective, bytes, scenario.ranks()),
            scenario.ranks(),
            scenario.nodes.back() + 1,
            reduces ? std::optional(Op::sum) : std::nullopt};
  const Settings settings = load_settings(environ);
  const Router router(for_job_size(for_program(settings.policy, {}), call.ranks), Mode::on,
                      Network::of({call.nodes}));
  call.merged = scenario.algorithm != Algorithm::direct && merges_by_agreement(router, call);
  if (call.merged) scenario.collective = Collective::alltoall;
  return router.route(call, reduces ? std::optional(sum_of_doubles) : std::nullopt);
}

/// Each rank sends every other node the sizes of its blocks for that node's ranks.
double seconds_to_exchange_sizes(const SimulateOptions& options, const LinkModel& link) {
  const double note_bytes = double(sizeof(std::uint64_t)) * options.per_node;
  const double notes_on_link = double(options.per_node) * (options.nodes - 1);
  return link.latency_seconds +
         notes_on_link * (link.overhead_seconds + note_bytes / link.bytes_per_second);
}

/// What one rank's plan asks of it.
struct Effort {
  std::uint64_t steps = 0;
  std::uint64_t far_messages = 0;
  std::uint64_t far_bytes = 0;
  std::uint64_t near_messages = 0;
  std::uint64_t staged_bytes = 0;
};

Effort effort_of(const Plan& plan) {
  Effort effort;
  for (std::size_t index = 0; index < plan.phase_count(); ++index) {
    const std::shared_ptr<const Phase> phase = plan.phase(index);
    effort.steps += phase->size();
    for (std::size_t i = 0; i < phase->size(); ++i) {
      const std::shared_ptr<const Step> step = phase->at(i);
      if (!step) continue;
      const std::uint64_t chunks = divide_up(step->bytes, plan.chunk_bytes);
      effort.far_messages += chunks * step->to_far.size();
      effort.far_bytes += step->bytes * step->to_far.size();
      effort.near_messages += chunks * step->to_near.size();
      if (const Pieces& pieces = step->output_pieces; pieces.staged) {
        effort.staged_bytes = std::max(effort.staged_bytes, pieces.ranges.back().end());
      }
    }
  }
  return effort;
}

void print_effort(const Effort& effort) {
  fmt::print("each rank: {} messages to other nodes, {} within its node, at most {} bytes staged\n",
             effort.far_messages, effort.near_messages, effort.staged_bytes);
}

/// In a merged Alltoall on even nodes all ranks do the same, so one plan gives the links' load.
void extrapolate(const Shapes& shapes, const Effort& effort, int per_node, const LinkModel& link) {
  fmt::print(
      "{}: ranks {}, algorithm {}, chunk bytes {}; too large to check, so one rank stands for "
      "all\n",
      name(shapes.scenario().collective), shapes.scenario().ranks(), name(shapes.of(0).algorithm),
      shapes.of(0).chunk_bytes);
  print_effort(effort);
  const double seconds = static_cast<double>(effort.far_bytes) / link.bytes_per_second +
                         static_cast<double>(effort.far_messages) * link.overhead_seconds;
  fmt::print("each link is busy for {:.4g} ms\n", seconds * per_node * 1e3);
}

void refuse_if_too_large(const Shapes& shapes, std::uint64_t bytes, std::uint64_t steps) {
  const int ranks = shapes.scenario().ranks();
  const std::uint64_t messages =
      bytes / shapes.of(0).chunk_bytes * (shapes.scenario().nodes.back() + 1);
  if (std::max(steps * ranks, messages) > most_steps) {
    throw std::runtime_error(fmt::format(
        "this call has more than {} steps or messages, too many to simulate", most_steps));
  }
}

void simulate(const SimulateOptions& options, Collective collective) {
  const std::uint64_t bytes = parse_size(options.size);
  if (bytes == 0 || bytes > std::uint64_t{1} << 40) {
    throw std::runtime_error("the size must be from 1 byte to 1 TiB");
  }
  Scenario scenario = scenario_of(options, collective, bytes);
  const Route route = route_of(scenario, bytes);
  if (route.accelerated() && scenario.algorithm == Algorithm::automatic) {
    scenario.algorithm = route.action.algorithm;
  }
  const Shapes shapes(scenario);
  const LinkModel link{options.latency * 1e-6, options.overhead * 1e-6,
                       options.gigabits * bytes_per_gigabit};
  if (scenario.collective != collective) {
    fmt::print(
        "{}: its ranks first exchange their sizes. That adds {:.4g} ms to the time below, or less "
        "if small blocks travel with the sizes\n",
        name(collective), seconds_to_exchange_sizes(options, link) * 1e3);
  }
  const Effort effort = effort_of(shapes.plan(scenario.ranks() - 1));
  const bool merges = shapes.of(0).algorithm == Algorithm::merged;
  if (merges && scenario.ranks() > most_merging_ranks) {
    extrapolate(shapes, effort, options.per_node, link);
    return;
  }
  refuse_if_too_large(shapes, bytes, effort.steps);
  const StepGraph graph(shapes);
  check_schedule(shapes, graph);

  const Timing timing = time_schedule(shapes, graph, link);
  const double reference = static_cast<double>(bytes) / link.bytes_per_second +
                           std::log2(options.nodes + options.other_nodes) * link.latency_seconds;
  fmt::print("{}: ranks {}, algorithm {}, chunk bytes {}, steps {}; all delivered, no deadlock\n",
             name(scenario.collective), scenario.ranks(), name(shapes.of(0).algorithm),
             shapes.of(0).chunk_bytes, graph.size());
  if (merges) print_effort(effort);
  fmt::print(
      "simulated: {:.4g} ms, {:.2f} times bytes / rate + log2(nodes) x latency; {:.3f} sizes on "
      "the busiest link\n",
      timing.seconds * 1e3, timing.seconds / reference,
      static_cast<double>(timing.link_bytes) / static_cast<double>(bytes));
  if (!route.accelerated())
    fmt::print("the policy leaves this call native ({})\n", name(route.reason));
}

}  // namespace

void add_simulate(CLI::App& app) {
  const auto options = std::make_shared<SimulateOptions>();
  CLI::App& command =
      *app.add_subcommand("simulate", "Check a schedule and time it on a model network");
  command.footer("Example:\n  venturi simulate bcast 16MiB --nodes 512 --ranks-per-node 64");
  command.option_defaults()->always_capture_default();
  command
      .add_option("collective", options->collective,
                  "Such as bcast; neighbours form a periodic ring")
      ->required();
  command.add_option("size", options->size, "Of the largest buffer")->required();
  command.add_option("--algorithm", options->algorithm,
                     "As in a policy; the output names the one that ran");
  command.add_option("--nodes", options->nodes)->check(CLI::Range(1, 4096));
  command
      .add_option("--other-nodes", options->other_nodes,
                  "Of a second group, for Allgather between groups")
      ->check(CLI::Range(0, 4096));
  command.add_option("--ranks-per-node", options->per_node)->check(CLI::Range(1, 128));
  command.add_option("--gbit", options->gigabits, "A link's rate in Gbit/s")
      ->check(CLI::Range(1e-3, 1e6));
  command.add_option("--latency-us", options->latency)->check(CLI::Range(0.0, 1e6));
  command.add_option("--overhead-us", options->overhead, "The link's time for each message")
      ->check(CLI::Range(0.0, 1e6));
  command.callback([options] {
    for (const Collective c : parse_collectives(options->collective)) simulate(*options, c);
  });
}

}  // namespace venturi
