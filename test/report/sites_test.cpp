// What bytes look like, the counters by call site, and the line for a bound that did nothing.
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "config/report/bound_uses.h"
#include "config/report/publish.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

template <class Value, class Make>
std::vector<std::byte> array_of(Make make, int count = 4096) {
  std::vector<std::byte> bytes(count * sizeof(Value));
  for (int i = 0; i < count; ++i) {
    const Value value = make(i);
    std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
  }
  return bytes;
}

double wave_at(int i) { return std::sin(i / 40.0) * 300; }
float float_wave_at(int i) { return float(wave_at(i)); }

std::string looks_of(ConstBytes data) {
  return std::string(likeness_names.at(std::size_t(likeness_of(data))));
}

TEST_CASE("reals of any usual scale look like their type, and not like the other") {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (const double scale : {1e-20, 1e-9, 1.0, 1e6, 1e12}) {
    CAPTURE(scale);
    const auto doubles =
        array_of<double>([&](int i) { return i % 70 == 0 ? 0 : scale * normal(random); }, 1 << 15);
    CHECK(looks_of(doubles) == "doubles");
    CHECK_FALSE(looks_like(Element::f32, doubles));
    CHECK(looks_of(array_of<float>([&](int i) { return float(scale * wave_at(i)); })) == "floats");
  }
  CHECK(looks_of(array_of<double>(float_wave_at)) == "doubles");
  CHECK(looks_of(array_of<double>([](int) { return 0.1; })) == "doubles");
  CHECK(looks_of(array_of<float>([](int) { return 2.5F; })) == "floats");
  CHECK_FALSE(looks_like(Element::f32, array_of<double>([](int i) { return i + 0.5; })));
  CHECK(looks_of(array_of<int>([](int) { return 0; })) == "zeros");
}

TEST_CASE("pairs of floats of unlike sizes are not taken for doubles") {
  const auto temperature_and_pressure = [](int i) {
    return std::array{600 + float_wave_at(i), 1e4F * (600 - float_wave_at(i))};
  };
  const auto density_and_temperature = [](int i) {
    return std::array{1e-3F * (600 - float_wave_at(i)), 600 + float_wave_at(i)};
  };
  CHECK(looks_of(array_of<std::array<float, 2>>(temperature_and_pressure)) == "floats");
  CHECK(looks_of(array_of<std::array<float, 2>>(density_and_temperature)) == "floats");
}

TEST_CASE("the coordinates of a regular grid look like doubles only") {
  for (const double step : {0.1, 1.0 / 3, 1e-9, 1e-3, 1000.0}) {
    CAPTURE(step);
    const auto coordinates = array_of<double>([&](int i) { return 1 + i * step; });
    CHECK(looks_of(coordinates) == "doubles");
    CHECK_FALSE(looks_like(Element::f32, coordinates));
  }
}

TEST_CASE("nothing else looks like reals") {
  CHECK(looks_of(array_of<std::int32_t>([](int i) { return i * 1000 - 5000; })) == "integers");
  CHECK(looks_of(array_of<std::int64_t>([](int i) { return i; })) == "integers");
  std::mt19937_64 random(2);
  CHECK(looks_of(array_of<std::uint64_t>([&](int) { return random(); })) == "mixture");
  CHECK(looks_of(array_of<char>([&](int) { return "ABC:=?0123"[random() % 10]; })) == "mixture");

  const std::vector<std::byte> doubles = array_of<double>(wave_at);
  for (std::size_t shift = 1; shift < 8; ++shift) {
    CHECK(looks_of(ConstBytes(doubles).subspan(shift)) == "mixture");
  }
  const auto with = [&](const auto& foreign) {
    std::vector<std::byte> packed = doubles;
    std::memcpy(&packed[20'000], &foreign, 8);
    return looks_of(packed);
  };
  CHECK(with(std::array{3, 1'000'000}) == "mixture");
  CHECK(with(std::array{0, -1}) == "mixture");
  CHECK(with(std::int64_t{1}) == "mixture");
  for (const char* name : {"pressure", "VELOCITY", "rho     ", "patch_01"}) {
    std::array<char, 8> text{};
    std::memcpy(text.data(), name, text.size());
    CHECK(with(text) == "mixture");
  }
  struct Particle {
    std::array<double, 7> state;
    int id;
    float charge;
  };
  CHECK(looks_of(array_of<Particle>([](int i) {
          Particle particle{{}, i + 1, 0.4F};
          particle.state.fill(wave_at(i));
          return particle;
        })) == "mixture");
}

class ObservedRank {
 public:
  void send(std::uint64_t offset, ConstBytes data, std::chrono::nanoseconds time) {
    const CallStack stack{
        statistics.add_caller({"lib.so", "ab", offset, "halo(int)"}, [] { return "/opt/lib.so"; })};
    statistics.observe(
        stack, {.call = send_call(data.size(), true, 2), .reason = Reason::observing, .time = time},
        {Element::bytes, true, data.size(), data}, true, workspace_);
  }

  /// Through its JSON.
  [[nodiscard]] Report report() const {
    return parse_report(
        to_json_text(make_report({.ranks = 2, .ranks_counted = 2, .sites = &statistics},
                                 settings_of(""), *std::make_unique<Statistics>())));
  }

  SiteStatistics statistics;

 private:
  Workspace workspace_;
};

TEST_CASE("ranks' sites are merged by module and offset") {
  using std::chrono::seconds;
  const std::vector<std::byte> doubles = array_of<double>(wave_at);
  ObservedRank first;
  ObservedRank second;
  first.send(0x10, doubles, seconds(1));
  second.send(0x10, ConstBytes(doubles).first(8192), seconds(5));
  second.send(0x20, array_of<int>([](int i) { return i; }), seconds(2));
  first.statistics.merge(second.statistics.pack());
  const Report report = first.report();
  REQUIRE(report.sites.size() == 2);
  REQUIRE(report.modules.size() == 1);
  CHECK(report.modules[0].path == "/opt/lib.so");
  const SiteReport& site = report.sites[0];
  CHECK(site.stack.at(0).offset == 0x10);
  CHECK(site.calls.seconds == 3);
  CHECK(site.calls.slowest_seconds == 5);
  CHECK(site.calls.unhindered_call_seconds == 1);
  CHECK(site.calls.min_bytes == 8192);
  CHECK(site.crossing_bytes == doubles.size() + 8192);
  CHECK(site.bytes_look_like == "doubles");
  CHECK(site.calls.samples.bytes_share == 1);
  CHECK(site.calls.samples.range_error.back().ratio > 4);
  CHECK(report.sites[1].stack.at(0).symbol == "halo(int)");
  CHECK(report.sites[1].bytes_look_like == "integers");
  CHECK(report.sites[1].calls.samples.floating_share == 0);
}

TEST_CASE("of very many sites the heaviest stay, and no time is lost") {
  ObservedRank rank;
  for (std::uint64_t offset = 1; offset <= 5000; ++offset) {
    rank.send(offset, {}, std::chrono::seconds(offset == 4900 ? 1001 : 1));
  }
  CHECK(rank.statistics.sites().size() < 4096);
  rank.statistics.keep_heaviest(1);
  const Report report = rank.report();
  REQUIRE(report.sites.size() == 2);
  CHECK(report.sites[0].stack.empty());
  CHECK(report.sites[0].calls.calls == 4999);
  CHECK(report.sites[0].calls.seconds == 4999 / 2.0);
  CHECK(report.sites[1].stack.at(0).offset == 4900);
}

TEST_CASE("a bound that applied to no call is named with its most frequent cause") {
  const Policy policy = settings_of(R"([[rule]]
[[rule.site]]
called_from = "a:f"
abs_error = 1
[[rule.site]]
called_from = "a:g"
abs_error = 1)")
                            .policy;
  BoundUses uses(policy);
  CHECK(uses.idle_bound_note(policy, true).empty());
  uses.count(0, -1, BoundUse::no_site, 9, 9);
  check_has(uses.idle_bound_note(policy, true), "none was made from a place");
  check_has(uses.idle_bound_note(policy, true), "1 more");
  uses.count(0, 0, BoundUse::applied, 100, 10);
  for (const BoundUse use : {BoundUse::bytes, BoundUse::not_reals, BoundUse::bytes}) {
    uses.count(0, 1, use, 5, 4);
  }
  check_has(uses.idle_bound_note(policy, true), "\"a:g\" in rule \"rule-1\" applied to none");
  check_has(uses.idle_bound_note(policy, true), "sent as bytes");
  uses.count(0, 1, BoundUse::applied, 5, 1);
  CHECK(uses.idle_bound_note(policy, true).empty());
  const RuleSiteReport second = uses.site_reports(policy).at(0).at(1);
  CHECK(std::array{second.rank_calls, second.bounded_calls, second.raw_bytes, second.wire_bytes} ==
        std::array<std::uint64_t, 4>{4, 1, 20, 13});

  const Policy of_variable = settings_of("", {"VENTURI_ABS_ERROR=1"}).policy;
  BoundUses all(of_variable);
  CHECK(all.idle_bound_note(of_variable, false).empty());
  check_has(all.idle_bound_note(of_variable, true), "--point-to-point");
  all.count(1, -1, BoundUse::not_reals, 0, 0);
  check_has(all.idle_bound_note(of_variable, true), "integers");
  all.count(2, -1, BoundUse::applied, 0, 0);
  CHECK(all.idle_bound_note(of_variable, true).empty());
}

}  // namespace
}  // namespace venturi::test
