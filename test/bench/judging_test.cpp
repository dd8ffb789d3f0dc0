// Judging results and times, and making a policy of them.
#include <cmath>
#include <limits>
#include <set>

#include "algorithms/cost.h"
#include "config/settings.h"
#include "test/catch.h"
#include "tools/bench/check.h"
#include "tools/bench/tuning.h"
#include "tools/described_call.h"

namespace venturi::bench {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinite = std::numeric_limits<float>::infinity();

ConstBytes bytes_of(const float& value) { return std::as_bytes(std::span(&value, 1)); }

Verdict moved(float wanted, float got, Bound bound) {
  return check({.values = bytes_of(wanted), .bound = bound, .marks = {Element::f32, bound, {}}},
               bytes_of(got));
}

Verdict reduced(Op op, float wanted, float got, float magnitudes, Bound bound) {
  return check({Type::f32, bytes_of(wanted), bound, op, 4, bytes_of(magnitudes)}, bytes_of(got));
}

bool passes(const Verdict& verdict) { return verdict.fault.empty(); }

TEST_CASE("moved values keep their bits, or else the bound") {
  CHECK(passes(moved(not_a_number, not_a_number, {})));
  CHECK_FALSE(passes(moved(0.0F, -0.0F, {})));
  CHECK(moved(1, 2, {}).fault == "element 0 is 2, not 1");
  CHECK(passes(moved(1, 1.5, {0.5, 0})));
  CHECK(moved(1, 1.5, {0.5, 0}).largest_error == 0.5);
  CHECK_FALSE(passes(moved(1, std::nextafter(1.5F, 2.0F), {0.5, 0})));
  CHECK(passes(moved(100, 101, {0, 0.01})));
  CHECK_FALSE(passes(moved(100, 101, {0.5, 0.01})));
  CHECK_FALSE(passes(moved(1, 1.5, {0.5, 0.01})));
}

TEST_CASE("no bound excuses a changed zero, fill value, NaN or infinity") {
  CHECK_FALSE(passes(moved(0, 0.25, {1, 0})));
  CHECK_FALSE(passes(moved(-1e34F, std::nextafter(-1e34F, 0.0F), {1, 0})));
  CHECK_FALSE(passes(moved(not_a_number, -not_a_number, {1, 0})));
  CHECK_FALSE(passes(moved(1, not_a_number, {1, 0})));
  CHECK_FALSE(passes(moved(infinite, 3e38F, {1e38, 0})));
  CHECK_FALSE(passes(reduced(Op::sum, 0, 0.25, 0, {1, 0})));
  CHECK_FALSE(passes(reduced(Op::sum, 1, not_a_number, 1, {1, 0})));
}

TEST_CASE("integers among reals must arrive exactly") {
  const auto within = [](double wanted, double got, Bound bound) {
    const double largest = 1000.5;
    const Marks marks(Element::f64, bound, std::as_bytes(std::span(&largest, 1)));
    return passes(check({.type = Type::f64,
                         .values = std::as_bytes(std::span(&wanted, 1)),
                         .bound = bound,
                         .marks = marks},
                        std::as_bytes(std::span(&got, 1))));
  };
  CHECK_FALSE(within(5e-320, 0, {.absolute = 1}));
  CHECK_FALSE(within(7, 7.125, {.absolute = 0.25}));
  CHECK_FALSE(within(7, 8, {.range = 0.01}));
  CHECK(within(7.5, 8, {.range = 0.01}));
  CHECK_FALSE(within(0x1p48, 0x1p48 + 1, {.absolute = 1}));
  CHECK(within(0x1p49, 0x1p49 + 1, {.absolute = 1}));
}

TEST_CASE("a sum may differ by its rounding plus the bound, a maximum only by the bound") {
  CHECK(passes(reduced(Op::sum, 1, 1.25, 1e6, {})));
  CHECK(reduced(Op::sum, 1, 1.25, 1e6, {}).largest_error == 0);
  CHECK_FALSE(passes(reduced(Op::sum, 1, 2, 1e6, {})));
  CHECK(passes(reduced(Op::sum, 1, 2, 1e6, {0.6, 0})));
  CHECK(passes(reduced(Op::sum, 1, 2, 100, {0, 0.01})));
  CHECK_FALSE(passes(reduced(Op::max, 1, 1.25, 1e6, {})));
  CHECK_FALSE(passes(reduced(Op::prod, 1, 1.25, 1, {1, 0})));
}

TEST_CASE("range_error allows a share of the largest magnitude, but none to a fill value") {
  const auto within = [](float wanted, float got, Bound bound, float range, std::optional<Op> op) {
    const std::array sent{-999.9F, range, -999.9F};
    const Marks marks(Element::f32, bound, std::as_bytes(std::span(sent)));
    return passes(
        check({Type::f32, bytes_of(wanted), bound, op, 4, bytes_of(wanted), marks}, bytes_of(got)));
  };
  for (const std::optional<Op> op : {std::optional<Op>(), {Op::sum}, {Op::max}}) {
    CHECK(within(1.5, 2.25, {.range = 0.01}, 100, op));
    CHECK_FALSE(within(1.5, 2.75, {.range = 0.01}, 100, op));
    CHECK_FALSE(within(1.5, 2.25, {.absolute = 0.5, .range = 0.01}, 100, op));
  }
  CHECK_FALSE(within(2e20F, 2.01e20F, {.range = 0.5}, 9e19F, {}));
  CHECK_FALSE(within(-999.9F, -999.5F, {.range = 0.01}, 100, {}));
}

TEST_CASE("a speed-up is a ratio of medians, which one stall does not move") {
  const Speedup found = speedup({{2, 2, 2, 50, 2}}, {{1, 1, 1, 1, 1}});
  CHECK(found.factor == 2);
  CHECK(found.noise == 0);
  CHECK(speedup({{1, 2, 3, 4}}, {{2, 2, 2, 2}}).noise > 0.3);
}

TEST_CASE("the wire limit is the busiest link's bytes over its rate") {
  const Result result{.venturi = {{0.01}}, .wire = {6e6, 3e6, 1e6}};
  CHECK(compression_ratio(result) == 2.0);
  CHECK(std::abs(share_of_wire_limit(result, 1e9).value_or(0) - 0.8) < 1e-12);
}

/// Races the cell's candidate of `pass`, as `venturi tune` does, with made-up times.
void enter(Cell& cell, int pass, const std::vector<double>& seconds,
           const char* variable = nullptr) {
  const std::array<const char*, 2> environment{variable, nullptr};
  const auto settings =
      load_settings(environment.data(), cell.trial_policy(cell.challenger(pass).value()));
  const Case& c = cell.measured();
  cell.record(pass, settings.policy.rules.front(),
              {.rule_bytes = size_for_rules(c.collective, c.size, 8),
               .native = {{1, 1, 1, 1}},
               .venturi = {seconds},
               .accelerated_share = 1});
}

/// The fresh races, in which the default takes the one time, and any other candidate the other.
void confirm(Cell& cell, double by_default, double winner, const char* variable = nullptr) {
  for (int pass = 0; pass < Cell::passes(); ++pass) {
    const auto candidate = cell.challenger(pass);
    if (!Cell::confirms(pass) || !candidate) continue;
    const bool is_default = title(*candidate) == title(*cell.challenger(0));
    enter(cell, pass, std::vector(4, is_default ? by_default : winner), variable);
  }
}

Policy tuned(std::span<const Cell> cells, const StartingPolicy& start = {}) {
  const char* const none = nullptr;
  return load_settings(&none, tuned_policy({"some\nMPI", 8, 4}, cells, start)).policy;
}

TEST_CASE("a tuned policy keeps clear wins and losses, for the measured nodes and sizes") {
  std::vector<Cell> cells;
  for (const unsigned shift : {16U, 18U, 20U, 22U}) cells.emplace_back(Case{.size = 1U << shift});
  enter(cells[0], 0, {2, 2, 2, 2});
  enter(cells[1], 0, {1.5, 1.5, 1.5, 1.5});
  enter(cells[1], 1, {0.2, 0.6, 1.2, 2.4});
  enter(cells[2], 0, {0.5, 0.5, 0.5, 0.5});
  enter(cells[2], 1, {0.495, 0.495, 0.495, 0.495});
  enter(cells[2], 3, {0.3, 0.3, 0.3, 0.3});
  confirm(cells[0], 2, 2);
  confirm(cells[1], 1.5, 1.5);
  confirm(cells[2], 0.5, 0.3);
  const Policy policy = tuned(cells);
  const auto decision = [&](std::uint64_t bytes, int nodes) {
    return decide(policy, {.bytes = bytes, .ranks = 8, .nodes = nodes});
  };
  const auto built_in = [&](const Decision& d) {
    return policy.rules.at(std::size_t(d.rule)).built_in;
  };
  CHECK(decision(1U << 16, 4).reason == Reason::native_rule);
  CHECK(built_in(decision(1U << 18, 4)));
  CHECK(decision(1U << 21, 4).action.algorithm == Algorithm::tree);
  CHECK(decision(1U << 20, 4).action.codec == Codec::automatic);
  CHECK_FALSE(decision(1U << 20, 4).action.bound.allows_loss());
  CHECK(built_in(decision(1U << 20, 5)));
  CHECK(built_in(decision(1U << 22, 4)));
}

TEST_CASE("a tuned policy states the user's bound") {
  for (const auto& [variable, bound] :
       {std::pair("VENTURI_ABS_ERROR=1e-4", Bound{1e-4}),
        std::pair("VENTURI_RANGE_ERROR=1e-7", Bound{.range = 1e-7})}) {
    std::vector<Cell> cells{Cell({.size = 1U << 20})};
    enter(cells[0], 0, {0.5, 0.5, 0.5, 0.5}, variable);
    confirm(cells[0], 0.5, 0.5, variable);
    CHECK(tuned(cells).rules.front().action.bound == bound);
  }
}

TEST_CASE("a winner that ties with the default when raced afresh is dropped") {
  std::vector<Cell> cells{Cell({.size = 1U << 20})};
  enter(cells[0], 0, {0.37, 0.37, 0.37, 0.37});
  enter(cells[0], 3, {0.27, 0.27, 0.27, 0.27});
  CHECK(tuned(cells).rules.front().built_in);
  confirm(cells[0], 0.3, 0.295);
  const Rule rule = tuned(cells).rules.front();
  CHECK_FALSE(rule.built_in);
  CHECK(rule.action.algorithm == Algorithm::automatic);
}

TEST_CASE("tuning from a policy changes the bound of no call") {
  const std::string toml = R"(# Calibrated.
    [[rule]]
    min_bytes = "1.5MiB"
    max_bytes = "3MiB"
    abs_error = 0
    [[rule]]
    min_bytes = "200KiB"
    range_error = 1e-8)";
  const StartingPolicy start = StartingPolicy::parse(toml, "start");
  std::vector<Cell> cells;
  for (const unsigned shift : {16U, 18U, 20U, 21U, 24U}) {
    Cell& cell = cells.emplace_back(Case{.size = 1U << shift}, start, 8, 4);
    const double seconds = shift == 24 ? 2 : 0.5;
    enter(cell, 0, std::vector(4, seconds));
    enter(cell, 3, std::vector(4, seconds * 0.8));
    confirm(cell, seconds, seconds * 0.8);
  }
  const char* const none = nullptr;
  const Policy before = load_settings(&none, toml).policy;
  const Policy after = tuned(cells, start);
  for (std::uint64_t bytes = 1024; bytes < 1U << 26; bytes += bytes / 16) {
    const Call call{.bytes = bytes, .ranks = 8, .nodes = 4};
    CHECK(decide(after, call).action.bound == decide(before, call).action.bound);
  }
  CHECK(decide(after, {.bytes = 1U << 20, .ranks = 8, .nodes = 4}).action.algorithm ==
        Algorithm::tree);
  CHECK(tuned_policy({}, cells, start).find("# Calibrated.") != std::string::npos);
}

TEST_CASE("tuning keeps the job sizes of each bound, and what --confirm needs") {
  const StartingPolicy start = StartingPolicy::parse(R"(
    [[calibration]]
    tolerance = 1e-6
    [[rule]]
    job_ranks = [2]
    range_error = 1e-4
    [[rule]]
    job_ranks = [8]
    range_error = 1e-8)",
                                                     "start");
  std::vector<Cell> cells{Cell({.size = 1U << 20}, start, 8, 4)};
  enter(cells[0], 0, std::vector(4, 0.5));
  confirm(cells[0], 0.5, 0.5);
  const Policy policy = tuned(cells, start);
  const Call call{.bytes = 1U << 20, .ranks = 8, .nodes = 4};
  const Rule first = for_job_size(policy, 8).rules.front();
  CHECK(first.name.starts_with("tuned-"));
  CHECK(first.range_error == 1e-8);
  CHECK_FALSE(decide(for_job_size(policy, 16), call).action.bound.allows_loss());
  CHECK(StartingPolicy::parse(tuned_policy({}, cells, start), "").calibrations.at(0).tolerance ==
        1e-6);
}

TEST_CASE("tuning tries every algorithm of a collective") {
  for (const Collective collective : collectives) {
    Cell cell({.collective = collective, .size = 1U << 20});
    enter(cell, 0, {0.5, 0.5, 0.5, 0.5});
    std::set<Algorithm> tried;
    for (int pass = 0; pass < Cell::passes(); ++pass) {
      if (const auto action = cell.challenger(pass)) tried.insert(action->algorithm);
    }
    std::vector<Algorithm> all = candidates(collective, false);
    // An only algorithm is the default.
    if (all.size() == 1) all.clear();
    all.push_back(Algorithm::automatic);
    CHECK(tried == std::set(all.begin(), all.end()));
  }
}

TEST_CASE("a tuned rule for neighbours states the size of an edge") {
  std::vector<Cell> cells;
  for (const unsigned shift : {16U, 18U}) {
    enter(cells.emplace_back(Case{Collective::neighbor_alltoall, 1U << shift}), 0,
          {0.5, 0.5, 0.5, 0.5});
    confirm(cells.back(), 0.5, 0.5);
  }
  const Range bytes = tuned(cells).rules.front().match.bytes;
  CHECK(bytes.min == 1U << 15);
  CHECK(bytes.max == 1U << 16);
}

}  // namespace
}  // namespace venturi::bench
