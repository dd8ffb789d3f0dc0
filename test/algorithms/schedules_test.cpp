
#include "algorithms/cost.h"
#include "algorithms/engine/chunk_order.h"
#include "algorithms/planner.h"
#include "test/algorithms/scenarios.h"
#include "test/catch.h"
#include "tools/simulator/check.h"
#include "tools/simulator/timing.h"

namespace venturi {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr LinkModel fast_link{2e-6, 0.5e-6, 12.5e9};

Scenario even(Collective collective, int nodes, int per_node, std::uint64_t block) {
  Scenario scenario{collective};
  for (int rank = 0; rank < nodes * per_node; ++rank) scenario.nodes.push_back(rank / per_node);
  scenario.blocks.assign(scenario.nodes.size(), block);
  return scenario;
}

Timing checked_timing(const Scenario& scenario) {
  const Shapes shapes(scenario);
  const StepGraph graph(shapes);
  check_schedule(shapes, graph);
  return time_schedule(shapes, graph, fast_link);
}

TEST_CASE("every schedule delivers, and ends under unbuffered sends") {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    Scenario scenario = random_scenario(random, seed % 20 == 0 ? 70 : 12, 100'000);
    const bool skips =
        scenario.collective == Collective::reduce || scenario.collective == Collective::allreduce;
    for (int rank = 0; skips && seed % 2 == 0 && rank < scenario.ranks(); ++rank) {
      const std::array<std::uint64_t, 3> masks{0, ~std::uint64_t{0}, random()};
      scenario.idle.push_back({masks.at(below(random, 3))});
    }
    CAPTURE(seed);
    const Shapes shapes(scenario);
    REQUIRE_NOTHROW(check_schedule(shapes, StepGraph(shapes)));
  }
}

TEST_CASE("steps that are computed on demand deliver too") {
  for (unsigned seed = 0; seed < 2 * collectives.size(); ++seed) {
    std::mt19937 random(seed);
    Scenario scenario = random_scenario(random, 1, 100);
    scenario.collective = collectives.at(seed / 2);
    scenario.topology.reset();
    const int ranks = int(Phase::most_stored_steps) + 1 + below(random, 20);
    const bool listed = has_listed_counts(scenario.collective);
    scenario.nodes.resize(ranks);
    scenario.blocks.resize(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      scenario.nodes[rank] = seed % 2 == 0 ? rank / 2 : rank % 260;
      scenario.blocks[rank] = listed ? 4096 * below(random, 3) : 16384;
    }
    if (gathers_to_all(scenario.collective) && seed % 2 == 1) scenario.first_group = ranks - 5;
    if (gathers_to_all(scenario.collective)) scenario.algorithm = Algorithm::ring;
    scenario.root = below(random, ranks);
    CAPTURE(seed);
    const Shapes shapes(scenario);
    REQUIRE_NOTHROW(check_schedule(shapes, StepGraph(shapes)));
  }
}

TEST_CASE("a merged Alltoall delivers on any nodes, in one round or many") {
  int with_rounds = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Scenario scenario = random_merging_scenario(random, 30);
    const int widest = Group(scenario.nodes).widest_node();
    const std::uint64_t largest = staging_bytes / staged_for_node(widest, 1);
    scenario.blocks.assign(scenario.nodes.size(), largest / (1 + below(random, 6)));
    const Shapes shapes(scenario);
    REQUIRE(shapes.of(0).algorithm == Algorithm::merged);
    REQUIRE_NOTHROW(check_schedule(shapes, StepGraph(shapes)));
    with_rounds += shapes.plan(0).later_phases > 0 ? 1 : 0;
  }
  CHECK(with_rounds > 50);
}

TEST_CASE("a merging rank sends one message a node, and holds few steps at a time") {
  for (const int nodes : {64, 1024}) {
    const Scenario scenario = even(Collective::alltoall, nodes, 128, 512);
    const Plan plan = Shapes(scenario).plan(4321);
    REQUIRE(plan.algorithm == Algorithm::merged);
    std::size_t far = 0;
    std::size_t near = 0;
    for (std::size_t index = 0; index < plan.phase_count(); ++index) {
      const std::shared_ptr<const Phase> phase = plan.phase(index);
      CHECK(phase->size() <= 256);
      for (std::size_t i = 0; i < phase->size(); ++i) {
        const std::shared_ptr<const Step> step = phase->at(i);
        far += step->to_far.size() * divide_up(step->bytes, plan.chunk_bytes);
        near += step->to_near.size() * divide_up(step->bytes, plan.chunk_bytes);
      }
    }
    CHECK(plan.phases.size() == 2);
    CHECK(far == std::size_t(nodes - 1));
    CHECK(near <= std::size_t(2 * nodes));
  }
}

TEST_CASE("blocks are merged where they are small and ranks share nodes") {
  const auto chosen = [](int nodes, int ranks, std::uint64_t block, Algorithm wanted = {}) {
    return choose(Collective::alltoall, false, nodes, block * ranks, wanted, ranks,
                  Network::of({nodes}))
        .algorithm;
  };
  for (const std::uint64_t block : {1024, 4096, 16384}) {
    CHECK(chosen(4, 16, block) == Algorithm::merged);
  }
  CHECK(chosen(4, 16, mebibyte / 4) == Algorithm::direct);
  CHECK(chosen(4, 16, 1024, Algorithm::direct) == Algorithm::direct);
  CHECK(chosen(4, 16, mebibyte, Algorithm::merged) == Algorithm::merged);
  CHECK(chosen(4, 16, 2 * mebibyte, Algorithm::merged) == Algorithm::direct);
  CHECK(chosen(16, 16, 1024, Algorithm::merged) == Algorithm::direct);
  CHECK(chosen(1, 16, 1024, Algorithm::merged) == Algorithm::direct);
}

TEST_CASE("among many ranks, idle nodes are left out band by band") {
  Scenario scenario = even(GENERATE(Collective::reduce, Collective::allreduce), 300, 2, 64 << 10);
  scenario.algorithm = GENERATE(Algorithm::tree, Algorithm::doubling);
  scenario.root = 77;
  scenario.idle.assign(scenario.nodes.size(), {0b1111});
  for (const int rank : {0, 201, 202, 599}) scenario.idle[rank] = {0b0110};
  scenario.idle[400] = {0b0001, 0b0010};
  const Shapes shapes(scenario);
  check_schedule(shapes, StepGraph(shapes));
  const std::vector<Part>& parts = shapes.of(0).parts;
  REQUIRE(parts.size() == 4);
  for (const int rank : {0, 201, 202, 599}) CHECK(parts[0].contributors.contains(rank));
  CHECK_FALSE(parts[0].contributors.contains(400));
  CHECK(parts[0].contributors.nodes() <= 10);
  CHECK(parts[1].others == Idle::finite_extreme);
  CHECK(parts[2].contributors.contains(400));
}

TEST_CASE("chunks are taken up by turn, and within a turn by flow") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const Plan plan{.chunk_bytes = 32, .paced = seed % 2 == 0};
    std::vector<std::uint64_t> chunks(seed < 20 ? 9 : 700);
    for (std::uint64_t& count : chunks) count = below(random, 4);
    Phase phase;
    phase.append(chunks.size(), [&](std::size_t i) { return Step{32 * chunks[i], i}; });
    std::vector<std::array<std::uint64_t, 3>> expected;
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      for (std::uint64_t index = 0; index < chunks[i]; ++index) {
        expected.push_back({turn_of(index, chunks[i], plan.paced), i, 32 * index});
      }
    }
    std::ranges::sort(expected);
    ChunkOrder order(plan, phase);
    for (const auto [turn, step, offset] : expected) {
      REQUIRE((!order.done() && order.peek().step->input == step));
      REQUIRE(order.peek().range.offset == offset);
      order.pop();
    }
    REQUIRE(order.done());
  }
}

TEST_CASE("a plan is kept for the same request, and only a few are") {
  Planner planner(Group::flat(4), std::nullopt, 1, {});
  const auto bcast = [](std::uint64_t bytes, int root) {
    return PlanRequest{.bytes = bytes, .received_block_bytes = bytes, .root = root};
  };
  const std::shared_ptr<const Plan> first = planner.plan(bcast(4096, 0));
  CHECK(planner.plan(bcast(4096, 2)) != first);
  CHECK(planner.plan(bcast(4096, 0)) == first);
  for (std::size_t i = 1; i <= Planner::most_plans; ++i) planner.plan(bcast(4096 + i, 0));
  CHECK(first.use_count() == 1);
}

TEST_CASE("idle ranks are not skipped where the parts' messages cost more") {
  Planner planner(Group::flat(8), std::nullopt, 0, Network::of({8}));
  PlanRequest request{.collective = Collective::reduce, .sent_block_bytes = mebibyte};
  request.idle.resize(8);
  request.idle[3].identity = 0x5555'5555'5555'5555;
  CHECK(planner.shape_of(request).parts.empty());
  request.idle.assign(8, {0xffff'ffff});
  CHECK(planner.shape_of(request).parts.size() == 2);
}

TEST_CASE("the check notices a schedule that answers another call") {
  const Scenario asked = even(Collective::bcast, 4, 2, 4096);
  Scenario planned = asked;
  SECTION("wrong data") {
    planned.collective = Collective::allreduce;
    Scenario other = planned;
    other.idle.assign(8, {});
    other.idle[3].identity = 1;
    REQUIRE_THROWS_WITH(check_schedule(Shapes(other), StepGraph(Shapes(planned))),
                        "an output gets the wrong data");
  }
  SECTION("repeated edges in the wrong order") {
    planned.collective = Collective::neighbor_alltoall;
    Scenario other = planned;
    planned.topology = {{0, 5, 64}, {0, 6, 64}, {0, 5, 64}};
    other.topology = {{0, 5, 64}, {0, 5, 64}, {0, 6, 64}};
    REQUIRE_THROWS_WITH(check_schedule(Shapes(other), StepGraph(Shapes(planned))),
                        "an output gets the wrong data");
  }
  SECTION("missing data") {
    planned.blocks.assign(8, 2048);
    REQUIRE_THROWS_WITH(check_schedule(Shapes(asked), StepGraph(Shapes(planned))),
                        "an output is not written exactly once");
  }
}

TEST_CASE("data crosses a node's link once, whatever the placement") {
  for (const Collective collective :
       {Collective::bcast, Collective::reduce, Collective::allgather}) {
    for (const Algorithm algorithm : {Algorithm::chain, Algorithm::tree, Algorithm::doubling}) {
      const bool gathers = collective == Collective::allgather;
      Scenario scenario = even(collective, 6, 4, gathers ? mebibyte / 4 : 6 * mebibyte);
      for (int rank = 0; rank < scenario.ranks(); ++rank) scenario.nodes[rank] = rank % 6;
      scenario.algorithm = algorithm;
      scenario.root = 13;
      CHECK(checked_timing(scenario).link_bytes == (gathers ? 5 : 6) * mebibyte);
    }
  }
}

TEST_CASE("on a periodic ring a node's link carries a block for each neighbouring node") {
  for (const Collective collective : collectives) {
    if (!is_neighbourhood(collective)) continue;
    CAPTURE(name(collective));
    CHECK(checked_timing(even(collective, 5, 3, mebibyte)).link_bytes == 2 * mebibyte);
    CHECK(checked_timing(even(collective, 2, 1, mebibyte)).link_bytes == 2 * mebibyte);
    CHECK(checked_timing(even(collective, 1, 1, mebibyte)).link_bytes == 0);
  }
}

TEST_CASE("bipartite loads no link with much more than one group's data", "[large]") {
  for (const auto& [first, second] :
       {std::pair{4, 4}, {3, 5}, {2, 6}, {1, 7}, {7, 1}, {1, 63}, {24, 40}}) {
    Scenario scenario = even(Collective::allgather, first + second, 1, 0);
    scenario.first_group = first;
    for (int rank = 0; rank < scenario.ranks(); ++rank) {
      scenario.blocks[rank] = 64 * mebibyte / (rank < first ? first : second);
    }
    CAPTURE(first, second);
    CHECK(checked_timing(scenario).seconds < 1.4 * 64 * mebibyte / fast_link.bytes_per_second);
  }
}

TEST_CASE("auto stays near the lower bound on many nodes", "[large]") {
  constexpr int nodes = 256;
  for (const auto& [bytes, factor] : {std::pair{mebibyte, 2.5}, {16 * mebibyte, 1.5}}) {
    const double bound =
        static_cast<double>(bytes) / fast_link.bytes_per_second + 8 * fast_link.latency_seconds;
    Scenario between = even(Collective::allgather, nodes, 4, bytes / nodes / 2);
    between.first_group = between.ranks() / 2;
    for (const Scenario& scenario :
         {even(Collective::bcast, nodes, 4, bytes), even(Collective::reduce, nodes, 4, bytes),
          even(Collective::allgather, nodes, 4, bytes / nodes / 4), between}) {
      CAPTURE(name(scenario.collective), bytes, scenario.first_group);
      CHECK(checked_timing(scenario).seconds < factor * bound);
    }
  }
}

TEST_CASE("an idle rank has no step in a Reduce") {
  Scenario scenario = even(Collective::reduce, 8, 1, mebibyte);
  scenario.idle.assign(8, {~std::uint64_t{0}});
  scenario.idle[2] = scenario.idle[5] = {};
  const Shapes shapes(scenario);
  for (int rank = 0; rank < 8; ++rank) {
    CHECK(shapes.plan(rank).phases.front().empty() == (rank != 0 && rank != 2 && rank != 5));
  }
}

TEST_CASE("raw and compressed sums are cut into the same lanes") {
  const auto collective = GENERATE(Collective::reduce, Collective::allreduce);
  const Bound bound = GENERATE(Bound{}, Bound{.absolute = 1});
  for (const int nodes : {2, 4, 16, 64}) {
    for (std::uint64_t bytes = 4096; bytes <= 256 * mebibyte; bytes *= 2) {
      const Choice choice = choose(collective, false, nodes, bytes, Algorithm::automatic, nodes + 1,
                                   Network::of({nodes}));
      CHECK(choice.chunk_for(0, Codec::raw, bound) == choice.chunk_for(0, Codec::automatic, bound));
    }
  }
}

TEST_CASE("a Reduce with neighbours in one part has the same lanes, raw or compressed") {
  const Group apart = Group::flat(2, 0);
  const Group together(std::array{0, 0}, 0);
  const Shape shape{.collective = Collective::reduce,
                    .network = Network::of({2}),
                    .group = &apart,
                    .parts = {{{}, apart}, {{}, together}}};
  const Choice choice = choose(shape, 16 * mebibyte, Algorithm::automatic);
  CHECK(choice.raw_chunk_bytes == choice.chunk_bytes);
}

TEST_CASE("only a few nodes reduce directly, since an owner holds a chunk from each") {
  const Collective collective = GENERATE(Collective::allreduce, Collective::reduce_scatter);
  const auto chosen = [&](int nodes) {
    return choose(collective, false, nodes, 16 * mebibyte, Algorithm::direct, nodes,
                  Network::of({nodes}))
        .algorithm;
  };
  CHECK(chosen(8) == Algorithm::direct);
  CHECK(chosen(9) == Algorithm::ring);
}

TEST_CASE("auto reduces directly only large vectors under a bound") {
  const auto chosen = [](std::uint64_t bytes, bool bounded) {
    return choose(Collective::allreduce, false, 4, bytes, Algorithm::automatic, 4, Network::of({4}),
                  bounded)
        .algorithm;
  };
  CHECK(chosen(8 * mebibyte, true) == Algorithm::direct);
  CHECK(chosen(8 * mebibyte, false) == Algorithm::ring);
  CHECK(chosen(mebibyte / 4, true) != Algorithm::direct);
  CHECK(choose(Collective::reduce_scatter, false, 4, 64 * mebibyte, Algorithm::automatic, 256,
               Network::of({4}))
            .algorithm != Algorithm::direct);
}

TEST_CASE("a named algorithm stands for its counterpart") {
  const auto chosen = [](Collective collective, bool inter, Algorithm wanted) {
    return choose(collective, inter, 4, 16 * mebibyte, wanted, 4, Network::of({4})).algorithm;
  };
  CHECK(chosen(Collective::bcast, false, Algorithm::ring) == Algorithm::chain);
  CHECK(chosen(Collective::bcast, false, Algorithm::doubling) == Algorithm::tree);
  CHECK(chosen(Collective::reduce_scatter, false, Algorithm::tree) == Algorithm::doubling);
  CHECK(chosen(Collective::allgather, false, Algorithm::bipartite) == Algorithm::ring);
  CHECK(chosen(Collective::allgather, true, Algorithm::ring) == Algorithm::bipartite);
  CHECK(chosen(Collective::alltoall, false, Algorithm::tree) == Algorithm::direct);
}

}  // namespace
}  // namespace venturi
