#include "config/decide.h"

#include <random>

#include "config/lint.h"
#include "config/policy_file.h"
#include "config/routing/router.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

constexpr Call large_bcast{.bytes = 1 << 20, .ranks = 4, .nodes = 4};

Bound bound_of(const std::string& keys, const Variables& variables) {
  return decide(settings_of("[[rule]]\n" + keys, variables).policy, large_bcast).action.bound;
}

TEST_CASE("the built-in rules take large calls between nodes, losslessly") {
  const Policy policy = settings_of("").policy;
  CHECK(decide(policy, large_bcast).accelerated());
  CHECK_FALSE(decide(policy, large_bcast).action.bound.allows_loss());
  CHECK(decide(policy, {.bytes = 1 << 20}).reason == Reason::single_rank);
  CHECK(decide(policy, {.bytes = 1 << 20, .ranks = 4}).reason == Reason::single_node);
  CHECK(decide(policy, {.bytes = 8, .ranks = 4, .nodes = 4}).reason == Reason::small);
  CHECK(decide(policy, {Collective::gather, true, 1 << 20, 4, 4}).reason == Reason::no_schedule);
  CHECK(smallest_accelerated(policy, Collective::bcast, false, {4, 4}, {1, 1}) == UINT64_MAX);
  CHECK(smallest_accelerated(policy, Collective::bcast, false, {1, 1}, {}) == UINT64_MAX);
}

TEST_CASE("a bound lowers the built-in threshold of Allreduce") {
  const Call call{Collective::allreduce, false, 256 << 10, 4, 4, Op::sum};
  CHECK(decide(settings_of("").policy, call).reason == Reason::small);
  CHECK(decide(settings_of("", {"VENTURI_ABS_ERROR=1"}).policy, call).accelerated());
  CHECK(decide(settings_of("", {"VENTURI_MODE=observe"}).policy, call).accelerated());
}

TEST_CASE("each collective has a built-in rule, and the shortcut is exact for one rank count") {
  for (const char* variable : {"VENTURI_LOG=warn", "VENTURI_RANGE_ERROR=1e-7"}) {
    const Policy policy = settings_of("", {variable}).policy;
    for (const Collective collective : collectives) {
      for (const int ranks : {2, 5, 128, 4096}) {
        CAPTURE(variable, name(collective), ranks);
        const Range only{std::uint64_t(ranks), std::uint64_t(ranks)};
        const std::uint64_t first = smallest_accelerated(policy, collective, false, only, {});
        CHECK(decide(policy, {collective, false, first, ranks, 2}).accelerated());
        CHECK(decide(policy, {collective, false, first - 1, ranks, 2}).reason == Reason::small);
      }
    }
  }
}

TEST_CASE("a pairwise exchange counts by the bytes of one pair, at any rank count") {
  const auto first = [](const Variables& variables, Collective collective, std::uint64_t ranks) {
    return smallest_accelerated(settings_of("", variables).policy, collective, false,
                                {ranks, ranks}, {ranks, ranks});
  };
  const Variables bounded{"VENTURI_RANGE_ERROR=1e-7"};
  CHECK(first(bounded, Collective::alltoall, 4) <= 64 << 10);
  CHECK(first(bounded, Collective::alltoall, 128) <= 2 << 20);
  const std::uint64_t pair = first(bounded, Collective::neighbor_alltoall, 100000);
  CHECK(first(bounded, Collective::gatherv, 100000) == 100000 * pair);
  CHECK(first({}, Collective::neighbor_alltoall, 4) >= pair);
  CHECK(first({"VENTURI_MIN_BYTES=1000"}, Collective::alltoallw, 128) == 1000);
  CHECK(first({"VENTURI_MIN_PAIR_BYTES=1000"}, Collective::alltoallw, 128) == 128000);
  CHECK(first({"VENTURI_MIN_PAIR_BYTES=1000", "VENTURI_MIN_BYTES=0"}, Collective::bcast, 8) == 0);
  CHECK(first({"VENTURI_MIN_PAIR_BYTES=1024TiB"}, Collective::alltoall, 1 << 30) == UINT64_MAX);
}

TEST_CASE("where ranks share nodes, an all-to-all exchange counts by the bytes between two") {
  const auto first_pair = [](const Variables& variables, Collective collective, int nodes,
                             int ranks) {
    const Policy policy = settings_of("", variables).policy;
    const auto exactly = [](std::uint64_t count) { return Range{count, count}; };
    const std::uint64_t first =
        smallest_accelerated(policy, collective, false, exactly(ranks), exactly(nodes));
    CHECK(decide(policy, {collective, false, first, ranks, nodes}).accelerated());
    CHECK(decide(policy, {collective, false, first - 1, ranks, nodes}).reason == Reason::small);
    CHECK(smallest_accelerated(policy, collective, false, {}, {}) <= first);
    return first / ranks;
  };
  const Variables bounded{"VENTURI_RANGE_ERROR=1e-7"};
  CHECK(first_pair(bounded, Collective::alltoall, 4, 16) == 1024);
  CHECK(first_pair({}, Collective::alltoall, 4, 16) == 2048);
  CHECK(first_pair({}, Collective::alltoall, 16, 16) == 32768);
  CHECK(first_pair({}, Collective::alltoall, 1024, 131072) == 64);
  CHECK(first_pair({}, Collective::alltoallw, 4, 16) == 8192);
  CHECK(first_pair(bounded, Collective::alltoallv, 4, 16) == 4096);
  CHECK(first_pair({}, Collective::gather, 4, 16) == 32768);
}

TEST_CASE("a rule that counts by the pair takes no more where ranks share nodes") {
  const Policy policy = settings_of("[[rule]]\nmin_pair_bytes = '16KiB'\nabs_error = 1").policy;
  const Decision decision = decide(policy, {Collective::alltoall, false, 16 * 4096ULL, 16, 4});
  CHECK(decision.accelerated());
  CHECK(decision.action.bound == Bound{});

  // There a sender with one large block would round its small ones too.
  const Call small_blocks{Collective::alltoallv, false, 16 * 10'000ULL, 16, 4};
  CHECK(decide(for_job_size(policy, 16), small_blocks).reason == Reason::small);
  const Policy for_other_size =
      settings_of("[[rule]]\nmin_pair_bytes = '16KiB'\nabs_error = 1\njob_ranks = 8").policy;
  CHECK(decide(for_job_size(for_other_size, 16), small_blocks).accelerated());
}

TEST_CASE("no bound applies to a call under 1 KiB") {
  const Policy policy = settings_of("[[rule]]\nabs_error = 1\nrange_error = 0.5").policy;
  CHECK(decide(policy, {.bytes = 1023}).accelerated());
  CHECK(decide(policy, {.bytes = 1023}).action.bound == Bound{});
  CHECK(decide(policy, {.bytes = 1024}).action.bound == Bound{1, 0, 0.5});
}

TEST_CASE("only paths that give the same bits are timed") {
  const auto timed = [](const std::string& toml, Collective collective,
                        std::optional<ReducedData> reduced = {}, int nodes = 4) {
    const Policy policy = settings_of(toml).policy;
    const Call call{collective, false, 64 << 20,
                    4,          nodes, reduced ? std::optional(Op::sum) : std::nullopt};
    return Router(policy).route(call, reduced).timed;
  };
  CHECK(timed("", Collective::bcast) == Timed::with_native);
  CHECK(timed("", Collective::alltoallw) == Timed::with_native);
  CHECK(timed("", Collective::gather) == Timed::with_native);
  CHECK(timed("", Collective::gatherv) == Timed::with_native);
  CHECK(timed("[[rule]]", Collective::bcast, {}, 1) == Timed::nothing);
  for (const std::string key :
       {"algorithm = 'native'", "algorithm = 'tree'", "codec = 'lz4'", "range_error = 0.1"}) {
    CHECK(timed("[[rule]]\n" + key, Collective::bcast) == Timed::nothing);
  }

  const std::string bounded = "[[rule]]\nabs_error = 1\n";
  CHECK(timed("", Collective::reduce, ReducedData{Element::f64, false}) == Timed::own_paths);
  CHECK(timed(bounded, Collective::reduce, ReducedData{Element::f64, false}) == Timed::nothing);
  CHECK(timed(bounded, Collective::reduce, ReducedData{Element::int32, true}) ==
        Timed::with_native);
  CHECK(timed(bounded + "max_bytes = 4096", Collective::alltoall) == Timed::with_native);
  CHECK(timed(bounded + "max_bytes = 4096", Collective::alltoallv) == Timed::nothing);
  // Such a rule matches only reductions.
  CHECK(timed(bounded + "op = 'sum'", Collective::alltoallv) == Timed::with_native);
}

TEST_CASE("variables can have every call accelerated") {
  const Policy policy =
      settings_of("", {"VENTURI_MIN_BYTES=0", "VENTURI_MIN_NODES=1", "VENTURI_MIN_RANKS=1"}).policy;
  for (std::size_t index = 0; index < collective_names.size(); ++index) {
    CHECK(decide(policy, {.collective = Collective(index)}).accelerated());
    CHECK(smallest_accelerated(policy, Collective(index), false, {1, 1}, {}) == 0);
  }
}

TEST_CASE("the first matching rule wins, and a native one stays as written") {
  const Policy policy =
      settings_of("[[rule]]\nop = 'sum'\nalgorithm = 'native'\n[[rule]]\ncollective = 'reduce'",
                  {"VENTURI_ALGORITHM=tree", "VENTURI_MIN_BYTES=8"})
          .policy;
  CHECK(decide(policy, {.collective = Collective::reduce, .op = Op::sum}).reason ==
        Reason::native_rule);
  const Decision decision =
      decide(policy, {.collective = Collective::reduce, .bytes = 8, .op = Op::max});
  CHECK(decision.rule == 1);
  CHECK(decision.action.algorithm == Algorithm::tree);
  CHECK(decide(policy, large_bcast).accelerated());
}

TEST_CASE("a variable never loosens a stated bound") {
  CHECK(bound_of("", {"VENTURI_ABS_ERROR=1"}) == Bound{1, 0});
  CHECK(bound_of("abs_error = 0.5", {"VENTURI_ABS_ERROR=1"}) == Bound{0.5, 0});
  CHECK(bound_of("abs_error = 2", {"VENTURI_ABS_ERROR=1"}) == Bound{1, 0});
  CHECK(bound_of("abs_error = 2", {"VENTURI_REL_ERROR=0.5"}) == Bound{2, 0.5});
  CHECK(bound_of("abs_error = 2", {"VENTURI_ABS_ERROR="}) == Bound{2, 0});
  CHECK(bound_of("abs_error = 2", {"VENTURI_ABS_ERROR=0"}) == Bound{});
  CHECK(bound_of("abs_error = 0", {"VENTURI_ABS_ERROR=1", "VENTURI_REL_ERROR=0.5"}) == Bound{});
  CHECK(bound_of("range_error = 0.25", {"VENTURI_RANGE_ERROR=0.5"}) == Bound{0, 0, 0.25});
  CHECK(bound_of("range_error = 0.5", {"VENTURI_RANGE_ERROR=0.25"}) == Bound{0, 0, 0.25});
  CHECK(bound_of("abs_error = 2", {"VENTURI_RANGE_ERROR=0.5"}) == Bound{2, 0, 0.5});
  CHECK(bound_of("range_error = 0", {"VENTURI_ABS_ERROR=1"}) == Bound{});
  CHECK(bound_of("codec = 'lz4'", {"VENTURI_ABS_ERROR=1"}) == Bound{});
  CHECK(bound_of("abs_error = 1\nlossy_types = 'float'", {"VENTURI_LOSSY_TYPES=double"}) ==
        Bound{});
}

TEST_CASE("a misspelt variable is a warning and a bad value an error") {
  const Settings settings =
      settings_of("", {"VENTURI_ABS_EROR=1", "venturi_mode=off", "VENTURI_LOG=Info\r"});
  REQUIRE(settings.warnings.size() == 2);
  check_has(settings.warnings[0], "did you mean VENTURI_ABS_ERROR?");
  check_has(settings.warnings[1], "did you mean VENTURI_MODE?");
  CHECK(settings.mode == Mode::on);
  CHECK(settings.log == LogLevel::info);
  const auto error_for = [](const Variables& bad) {
    return error_of([&] { settings_of("", bad); });
  };
  check_has(error_for({"VENTURI_MODE=obsrve"}),
            R"(VENTURI_MODE: "obsrve" is unknown; did you mean "observe"?)");
  check_has(error_for({"VENTURI_ABS_ERROR=0,1"}), "decimal comma");
  check_has(error_for({"VENTURI_MIN_NODES=3", "VENTURI_MAX_NODES=2"}), "is above max_nodes");
}

TEST_CASE("ranks agree on meaning, not on spelling") {
  const auto facts = [](const char* variable) {
    return describe_agreement(settings_of("", {variable}));
  };
  CHECK(facts("VENTURI_MIN_BYTES=1m") == facts("VENTURI_MIN_BYTES=1048576"));
  CHECK(facts("VENTURI_ABS_ERROR=1e-4") != facts("VENTURI_ABS_ERROR=1.0000001e-4"));
  CHECK(facts("VENTURI_RANGE_ERROR=1e-4") != facts("VENTURI_RANGE_ERROR=1e-5"));
  CHECK(facts("VENTURI_MODE=verify") != facts("VENTURI_MODE=on"));
}

/// Small limits, so that `for_each_call` reaches both sides of each.
std::string random_policy(std::mt19937& random) {
  const std::array<std::string, 11> choices{
      "collective = 'bcast'", "communicator = 'intra'", "op = 'sum'",   "algorithm = 'native'",
      "min_bytes = ",         "max_bytes = ",           "min_nodes = ", "max_nodes = ",
      "min_ranks = ",         "max_ranks = ",           "codec = 'raw'"};
  std::string toml;
  for (int rule = 0; rule < 4; ++rule) {
    toml += "[[rule]]\n";
    for (const std::string& line : choices) {
      if (random() % 3 != 0) continue;
      const std::size_t limit = random() % 2 + (line.starts_with("min") ? 1 : 2);
      toml += line + (line.ends_with(' ') ? std::to_string(limit) : "") + '\n';
    }
  }
  return toml;
}

template <class Visit>
void for_each_call(Visit visit) {
  for (const std::optional<Op> op :
       {std::optional<Op>(), std::optional(Op::sum), std::optional(Op::max)}) {
    for (int shape = 0; shape < 2 * 5 * 4 * 4; ++shape) {
      const Call call{op ? Collective::reduce : Collective::bcast,
                      shape % 2 == 1,
                      std::uint64_t(shape / 2 % 5),
                      shape / 10 % 4 + 1,
                      shape / 40 + 1,
                      op};
      if (call.nodes <= call.ranks) visit(call);
    }
  }
}

bool shortcut_admits(const Policy& policy, const Call& call) {
  const auto ranges_around = [](std::uint64_t count) {
    return std::array{Range{count, count}, Range{1, count}, Range{count, count + 1}, Range{}};
  };
  for (const Range ranks : ranges_around(call.ranks)) {
    for (const Range nodes : ranges_around(call.nodes)) {
      if (smallest_accelerated(policy, call.collective, call.inter, ranks, nodes) > call.bytes) {
        return false;
      }
    }
  }
  return true;
}

TEST_CASE("thresholds by the pair mislead neither the shortcut nor the linter") {
  std::mt19937 random(11);
  for (int round = 0; round < 100; ++round) {
    std::string toml;
    for (int rule = 0; rule < 3; ++rule) {
      toml += "[[rule]]\nmin_pair_bytes = " + std::to_string(random() % 3) + '\n';
      toml += "min_link_bytes = " + std::to_string(random() % 3 * 5) + '\n';
      if (random() % 2 == 0) toml += "max_bytes = " + std::to_string(random() % 9) + '\n';
      if (random() % 2 == 0) toml += "algorithm = 'native'\n";
    }
    CAPTURE(toml);
    const Policy policy = settings_of(toml).policy;
    bool agree = true;
    for (int shape = 0; shape < 10 * 4; ++shape) {
      const Call call{Collective::alltoall, false, std::uint64_t(shape % 10), shape / 10 + 1};
      const Decision decision = decide(policy, call);
      if (!decision.accelerated()) continue;
      agree &= shortcut_admits(policy, call) &&
               lint_last(std::span(policy.rules).first(std::size_t(decision.rule) + 1)).empty();
    }
    CHECK(agree);
  }
}

TEST_CASE("the shortcut and the linter agree with decide on random policies") {
  std::mt19937 random(7);
  int idle_rules = 0;
  for (int round = 0; round < 150; ++round) {
    const std::string toml = random_policy(random);
    CAPTURE(toml);
    const Policy policy = settings_of(toml).policy;
    std::vector<bool> won(policy.rules.size());
    bool shortcut_holds = true;
    for_each_call([&](const Call& call) {
      const Decision decision = decide(policy, call);
      if (decision.rule != Decision::no_rule) won[std::size_t(decision.rule)] = true;
      if (!decision.accelerated()) return;
      shortcut_holds &= shortcut_admits(policy, call);
    });
    CHECK(shortcut_holds);
    for (std::size_t rule = 0; rule < 4; ++rule) {
      const bool idle = !lint_last(std::span(policy.rules).first(rule + 1)).empty();
      CAPTURE(rule);
      CHECK(idle == !won[rule]);
      idle_rules += idle ? 1 : 0;
    }
  }
  CHECK(idle_rules > 50);
}

TEST_CASE("the linter names keys that have no effect") {
  const auto finding = [](const std::string& keys) {
    const std::vector<std::string> findings = lint_last(parse_rules("[[rule]]\n" + keys, ""));
    return findings.empty() ? "" : findings.front();
  };
  check_has(finding("max_bytes = 9\n[[rule]]\nmin_bytes = 10\n[[rule]]"), "at lines 1, 3");
  check_has(finding("collective = 'gather'\ncommunicator = 'inter'"), "can never match");
  check_has(finding("collective = 'bcast'\nalgorithm = 'ring'"), "does not serve bcast");
  check_has(finding("codec = 'lz4'\nabs_error = 1"), "lz4 is lossless");
  check_has(finding("op = 'prod'\nabs_error = 1"), "only sum, min and max");
  check_has(finding("abs_error = 1\nrel_error = 0"), "allows no loss");
  check_has(finding("range_error = 0.1\nmax_bytes = 1000"), "under 1KiB");
  check_has(finding("collective = 'bcast'\nmin_pair_bytes = 1"), "min_pair_bytes");
  check_has(finding("collective = 'gather'\nmin_link_bytes = 1"), "min_link_bytes");
  CHECK(finding("collective = 'alltoall'\nalgorithm = 'merged'").empty());
  check_has(finding("name = 'a'\nmax_bytes = 1\n[[rule]]\nname = 'a'"), "has the name of");
  CHECK(finding("communicator = 'inter'\nalgorithm = 'bipartite'").empty());
}

}  // namespace
}  // namespace venturi::test
