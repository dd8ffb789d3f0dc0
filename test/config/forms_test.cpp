// Sends, nonblocking calls and the key `program`.
#include <random>

#include "config/keys.h"
#include "config/lint.h"
#include "config/policy_file.h"
#include "config/routing/router.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

constexpr Call large_send = send_call(1 << 20, true, 4);
constexpr Call ibcast{.bytes = 1 << 20, .ranks = 4, .nodes = 4, .form = Form::nonblocking};
constexpr const char* with_sends = "VENTURI_POINT_TO_POINT=true";
constexpr const char* with_nonblocking = "VENTURI_NONBLOCKING=true";

Policy policy_of(const std::string& keys, const Variables& variables = {}) {
  return settings_of(keys.empty() ? "" : "[[rule]]\n" + keys, variables).policy;
}

std::string winner(const Policy& policy, const Call& call) {
  const int rule = decide(policy, call).rule;
  return rule == Decision::no_rule ? "" : policy.rules.at(std::size_t(rule)).name;
}

std::uint64_t smallest_send(const Policy& policy, std::uint64_t nodes) {
  return smallest_accelerated(policy, {}, false, {}, {nodes, nodes}, Form::send);
}

std::string finding(const std::string& keys) {
  const std::vector<std::string> findings = lint_last(parse_rules("[[rule]]\n" + keys, ""));
  return findings.empty() ? "" : findings.front();
}

TEST_CASE("a policy without the keys takes no other form") {
  const Policy policy = policy_of("abs_error = 1");
  CHECK_FALSE(takes(policy, Form::send));
  CHECK_FALSE(takes(policy, Form::nonblocking));
  CHECK(decide(policy, large_send).reason == Reason::no_rule);
  CHECK(decide(policy, ibcast).reason == Reason::no_rule);
  CHECK(decide(policy, other_call(Activity::wait)).reason == Reason::not_handled);
  CHECK(decide(policy, {.bytes = 1}).action.reproducible);
  CHECK_FALSE(decide(policy_of("reproducible = false"), {.bytes = 1}).action.reproducible);
}

TEST_CASE("a native rule is passed over for a form whose key it lacks") {
  const std::string second = "algorithm = 'native'\n[[rule]]\nnonblocking = true\n";
  CHECK(winner(policy_of(second), ibcast) == "rule-2");
  CHECK(winner(policy_of("nonblocking = true\n" + second), ibcast) == "rule-1");
  CHECK(winner(policy_of(second, {with_nonblocking}), ibcast) == "rule-1");
  CHECK(winner(policy_of("algorithm = 'native'", {with_sends}), large_send) == "default-send");
}

TEST_CASE("sends start at 16 KiB between nodes unless the rule says otherwise") {
  const std::string sends = "point_to_point = true\ncollective = 'gather'\nmin_pair_bytes = '1g'\n";
  CHECK(smallest_send(policy_of(sends), 2) == 16384);
  CHECK(decide(policy_of(sends), send_call(16384, true, 4, true)).accelerated());
  CHECK(decide(policy_of(sends), send_call(16383, true, 4)).reason == Reason::small);
  CHECK(decide(policy_of(sends), send_call(16384, false, 4)).reason == Reason::single_node);
  CHECK(smallest_send(policy_of(sends + "min_bytes = 0"), 2) == 0);
  CHECK(smallest_send(policy_of(sends, {"VENTURI_MIN_BYTES=5"}), 2) == 5);
  CHECK(smallest_send(policy_of(sends), 1) == UINT64_MAX);
  CHECK(smallest_send(policy_of(sends + "min_nodes = 1"), 1) == 16384);
  CHECK_FALSE(decide(policy_of(sends + "op = 'sum'"), large_send).accelerated());
  CHECK(describe_agreement(settings_of("", {with_sends, "VENTURI_MIN_BYTES=0"})) !=
        describe_agreement(settings_of("", {with_sends})));
  const Rule from_zero = policy_of(sends + "min_bytes = 0").rules.front();
  CHECK(smallest_send(settings_of(to_toml(from_zero)).policy, 2) == 0);
}

TEST_CASE("the variables give the built-in rules the keys") {
  const Policy policy = policy_of("", {with_sends, with_nonblocking});
  CHECK(winner(policy, large_send) == "default-send");
  CHECK(winner(policy, send_call(1 << 20, true, 4, true)) == "default-send");
  CHECK(winner(policy, ibcast) == "default-move");
  for (const Collective collective : collectives) {
    const std::uint64_t plain = smallest_accelerated(policy_of(""), collective, false, {}, {});
    CHECK(smallest_accelerated(policy, collective, false, {}, {}) == plain);
    CHECK(smallest_accelerated(policy, collective, false, {}, {}, Form::nonblocking) == plain);
  }
}

TEST_CASE("on RDMA the built-in rules take no lossless reduction that native MPI cannot win") {
  const auto stays_native = [](Form form, ReducedData data, Variables variables) {
    variables.emplace_back(with_nonblocking);
    const Policy policy = policy_of("", variables);
    const Call sum{Collective::allreduce, false, 16 << 20, 4, 4, Op::sum, form};
    return Router(policy, Mode::on, {.rdma = true}).route(sum, data).reason == Reason::rdma_network;
  };
  constexpr ReducedData reals{.element = Element::f64, .floating = true};
  constexpr ReducedData integers{.native_gives_same_bits = true};
  constexpr const char* any_bits = "VENTURI_REPRODUCIBLE=false";
  constexpr const char* bound = "VENTURI_RANGE_ERROR=1e-7";
  for (const Form form : {Form::blocking, Form::nonblocking}) {
    CHECK(stays_native(form, reals, {}));
    CHECK_FALSE(stays_native(form, reals, {bound}));
    CHECK_FALSE(stays_native(form, reals, {bound, any_bits}));
    CHECK(stays_native(form, reals, {any_bits}) == (form == Form::nonblocking));
    CHECK(stays_native(form, integers, {}) == (form == Form::nonblocking));
  }
}

TEST_CASE("the built-in rule takes smaller sends only to observe them, or if timing may choose") {
  const char* const bound = "VENTURI_RANGE_ERROR=1e-7";
  const char* const timed = "VENTURI_REPRODUCIBLE=false";
  CHECK(smallest_send(policy_of("", {"VENTURI_MODE=observe"}), 2) == 4096);
  CHECK(smallest_send(policy_of("", {with_sends, bound, timed}), 2) == 4096);
  CHECK(smallest_send(policy_of("", {with_sends, bound}), 2) == 16384);
  CHECK(smallest_send(policy_of("", {with_sends, timed}), 2) == 16384);
}

TEST_CASE("observe mode assumes the keys that were left out") {
  const Policy policy = policy_of("", {"VENTURI_MODE=observe"});
  CHECK(decide(policy, large_send).accelerated());
  CHECK(decide(policy, ibcast).accelerated());
  CHECK_FALSE(
      takes(policy_of("", {"VENTURI_MODE=observe", "VENTURI_POINT_TO_POINT=no"}), Form::send));
}

TEST_CASE("a rule for a program holds only in jobs of that program") {
  const Policy policy = policy_of("program = ['pw.x', 'My App']\nabs_error = 1");
  const auto is_lossy = [&](const std::optional<std::string>& program) {
    const Call call{.bytes = 1 << 20, .ranks = 4, .nodes = 4};
    const Decision decision = decide(for_program(policy, {program}), call);
    REQUIRE(decision.accelerated());
    return decision.action.bound.allows_loss();
  };
  CHECK(is_lossy("pw.x"));
  CHECK(is_lossy("My App"));
  CHECK_FALSE(is_lossy("PW.X"));
  CHECK_FALSE(is_lossy("pw"));
  CHECK_FALSE(is_lossy(std::nullopt));
  CHECK(parse_rules(to_toml(policy.rules.front()), "").front().programs ==
        policy.rules.front().programs);
}

TEST_CASE("a variable never gives a program the rule of another") {
  const Policy policy = policy_of("program = 'pw.x'", {"VENTURI_PROGRAM=lmp,pw.x"});
  CHECK(for_program(policy, {"pw.x"}).rules.front().name == "rule-1");
  CHECK(for_program(policy, {"lmp"}).rules.front().built_in);
  CHECK(for_program(policy, {"other"}).rules.empty());
  CHECK(
      for_program(policy_of("program = 'pw.x'", {"VENTURI_PROGRAM=lmp"}), {"pw.x"}).rules.empty());
}

TEST_CASE("a mistaken program or form is named with its remedy") {
  const auto error = [](const std::string& keys) { return error_of([&] { policy_of(keys); }); };
  check_has(error("program = '/opt/qe/pw.x'"), "without its directory");
  check_has(error("program = 'pw*'"), "is a pattern");
  check_has(finding("program = 'pw.x ph.x'"), "put commas between names");
  check_has(error("program = []"), "the list is empty");
  check_has(error("collective = ['bcast', 'MPI_Isend']"), "give point_to_point = true");
  check_has(error("collective = 'iallreduce'"), "give nonblocking = true");
  check_has(error("collective = 'bcast_init'"), "give nonblocking = true");
}

TEST_CASE("the linter names a key for a form that it cannot reach") {
  const std::string sends = "point_to_point = true\n";
  check_has(finding(sends + "op = 'sum'"), "a send has no op");
  check_has(finding(sends + "min_nodes = 4"), "2 nodes at most");
  check_has(finding(sends + "max_nodes = 1"), "needs min_nodes = 1");
  check_has(finding(sends + "max_bytes = '8k'"), "sends start at 16KiB");
  check_has(finding("reproducible = false\ncodec = 'lz4'"), "algorithm and codec are auto");
  CHECK(finding("[[rule]]\n" + sends).empty());
  CHECK(finding("program = 'a'\n[[rule]]").empty());
  CHECK(finding("program = 'a'\n[[rule]]\nprogram = ['a', 'b']").empty());
  check_has(finding("program = ['a', 'b']\n[[rule]]\nprogram = 'a'"), "can never match");
}

TEST_CASE("the shortcut and the linter agree with decide on sends") {
  const std::array<std::string, 7> choices{
      "algorithm = 'native'", "min_bytes = 100",        "max_bytes = 200", "min_nodes = 1",
      "max_ranks = 2",        "communicator = 'inter'", "op = 'sum'"};
  std::mt19937 random(3);
  int idle_keys = 0;
  for (int round = 0; round < 100; ++round) {
    std::string toml;
    for (int rule = 0; rule < 3; ++rule) {
      toml += "[[rule]]\npoint_to_point = true\n";
      for (const std::string& line : choices) toml += random() % 4 == 0 ? line + '\n' : "";
    }
    CAPTURE(toml);
    const Policy policy = settings_of(toml).policy;
    std::array<bool, 3> won{};
    bool shortcut_holds = true;
    for (const std::uint64_t bytes : {99, 100, 201, 16384}) {
      for (int shape = 0; shape < 8; ++shape) {
        const Call call = send_call(bytes, shape % 2 == 0, shape / 4 + 2, shape / 2 % 2 == 0);
        const Decision decision = decide(policy, call);
        if (decision.rule != Decision::no_rule) won.at(std::size_t(decision.rule)) = true;
        shortcut_holds &= !decision.accelerated() ||
                          smallest_accelerated(policy, {}, call.inter, {}, {}, Form::send) <= bytes;
      }
    }
    CHECK(shortcut_holds);
    for (std::size_t rule = 0; rule < won.size(); ++rule) {
      const bool idle = !lint_last(std::span(policy.rules).first(rule + 1)).empty();
      CHECK(idle == !won.at(rule));
      idle_keys += idle ? 1 : 0;
    }
  }
  CHECK(idle_keys > 30);
}

}  // namespace
}  // namespace venturi::test
