// The router beyond the rule that a call matches, and the table of its answers.
#include "config/routing/route_table.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

using namespace std::chrono_literals;

constexpr MeasuredLink fast_fabric{100us, 1us};
constexpr MeasuredLink ten_gigabits{840us, 15us};
constexpr MeasuredLink one_gigabit{8400us, 15us};
constexpr ReducedData reals{.element = Element::f64, .floating = true};
constexpr ReducedData integers{.native_gives_same_bits = true};

Router router_for(const std::string& keys, MeasuredLink link = {}, Mode mode = Mode::on) {
  return Router(settings_of("[[rule]]\nnonblocking = true\n" + keys).policy, mode, {}, link);
}

Call started(Collective collective, std::uint64_t bytes) {
  const std::optional op = is_reduction(collective) ? std::optional(Op::sum) : std::nullopt;
  return {collective, false, bytes, 4, 4, op, Form::nonblocking};
}

TEST_CASE("a lossless nonblocking call goes natively where the link leaves it no gain") {
  const auto reason = [](MeasuredLink link, std::uint64_t bytes) {
    return router_for("", link).route(started(Collective::bcast, bytes)).reason;
  };
  CHECK(reason(fast_fabric, 64 << 20) == Reason::native_is_faster);
  CHECK(reason(ten_gigabits, 128 << 10) == Reason::native_is_faster);
  CHECK(reason(ten_gigabits, 4 << 20) == Reason::accelerated);
  CHECK(reason(one_gigabit, 128 << 10) == Reason::accelerated);
  CHECK(reason({}, 128 << 10) == Reason::accelerated);
}

TEST_CASE("the link's speed changes no result, and overrides no choice of the user's") {
  const Call sum = started(Collective::allreduce, 4 << 20);
  const Call bcast = started(Collective::bcast, 4 << 20);
  CHECK(router_for("", fast_fabric).route(sum, reals).accelerated());
  CHECK_FALSE(router_for("", fast_fabric).route(sum, integers).accelerated());
  CHECK_FALSE(router_for("reproducible = false", fast_fabric).route(sum, reals).accelerated());
  for (const std::string key : {"range_error = 1e-7", "codec = 'lz4'", "algorithm = 'tree'"}) {
    CHECK(router_for(key, fast_fabric).route(bcast).accelerated());
  }
  const Call exchange = started(Collective::alltoallv, 64 << 10);
  CHECK_FALSE(router_for("", fast_fabric).route(exchange).accelerated());
  const std::string larger_ones_named =
      "min_bytes = '1MiB'\ncodec = 'lz4'\n[[rule]]\nnonblocking = true";
  CHECK(router_for(larger_ones_named, fast_fabric).route(exchange).accelerated());
  Call blocking = bcast;
  blocking.form = Form::blocking;
  CHECK(router_for("", fast_fabric).route(blocking).timed == Timed::with_native);
}

TEST_CASE("only the mode on times paths, and observe mode runs nothing") {
  const Call call = started(Collective::bcast, 4 << 20);
  CHECK(router_for("").route(call).timed == Timed::own_paths);
  CHECK(router_for("", {}, Mode::verify).route(call).timed == Timed::nothing);
  CHECK(router_for("", {}, Mode::observe).route(call).reason == Reason::observing);
  CHECK(router_for("").route(started(Collective::reduce, 4 << 20)).reason ==
        Reason::unsupported_op);
}

TEST_CASE("a table gives the router's answers, also after the policy or the nodes have changed") {
  const auto first =
      std::make_shared<Router>(router_for("min_bytes = 5000\nmin_nodes = 3", fast_fabric));
  const auto second = std::make_shared<Router>(router_for("min_bytes = 7000\nabs_error = 1"));
  RouteTable table(first);
  for (const auto& router : {first, first, second}) {
    table.follow(router);
    for (const Collective collective : collectives) {
      for (const std::uint64_t bytes : {4999, 5000, 5000, 7000, 4 << 20}) {
        for (const ReducedData reduced : {reals, integers}) {
          const Call call = started(collective, bytes);
          const Route expected = router->route(call, reduced);
          const Route& found = table.route(call, reduced);
          CHECK(std::tie(found.reason, found.rule, found.timed) ==
                std::tie(expected.reason, expected.rule, expected.timed));
        }
      }
      for (const Range nodes : {Range{1, 4}, Range{2, 2}}) {
        CHECK(table.floor(started(collective, 0), nodes) ==
              router->floor(Form::nonblocking, collective, false, {4, 4}, nodes));
      }
    }
  }
}

}  // namespace
}  // namespace venturi::test
