#include "config/report/statistics.h"

#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <memory>
#include <random>

#include "config/report/publish.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

using namespace std::chrono_literals;

constexpr Call large_bcast{.bytes = 1 << 20, .ranks = 2, .nodes = 2};

Report report_of(const Statistics& statistics) {
  return make_report({.ranks = 2, .ranks_counted = 2}, settings_of(""), statistics);
}

std::vector<float> smooth_field() {
  std::vector<float> field(large_bcast.bytes / sizeof(float));
  for (std::size_t i = 0; i < field.size(); ++i) field[i] = 280 + 20 * std::sin(float(i) / 50);
  return field;
}

SampleReport samples_of(const std::vector<float>& field, const Call& call, Element element,
                        int calls = 1) {
  const auto statistics = std::make_unique<Statistics>();
  Workspace workspace;
  for (int i = 0; i < calls; ++i) {
    statistics->observe({call, Reason::observing}, element, std::as_bytes(std::span(field)),
                        workspace);
  }
  return report_of(*statistics).rows.at(0).samples;
}

double ratio_for(const std::vector<RatioAtBound>& ladder, double bound) {
  for (const RatioAtBound& rung : ladder) {
    if (rung.bound == bound) return rung.ratio;
  }
  return 0;
}

TEST_CASE("a job's row has a rank's calls and time, and all ranks' bytes") {
  const auto first = std::make_unique<Statistics>();
  const auto second = std::make_unique<Statistics>();
  for (int i = 0; i < 3; ++i) {
    first->record({large_bcast,
                   Reason::accelerated,
                   1,
                   Algorithm::chain,
                   Codec::quant,
                   {0.5, 0, 0.125},
                   1s,
                   {.raw_bytes = 100, .wire_bytes = 25, .codec_time = 1ms},
                   0.25});
    second->record({large_bcast,
                    Reason::accelerated,
                    1,
                    Algorithm::chain,
                    Codec::raw,
                    {},
                    3s,
                    {.raw_bytes = 10, .wire_bytes = 10}});
  }
  first->merge(*second);
  const Report report = report_of(*first);
  REQUIRE(report.rows.size() == 1);
  const RowReport& row = report.rows[0];
  CHECK(row.rule == settings_of("").policy.rules[1].name);
  CHECK(row.min_bytes == 1 << 20);
  CHECK(row.max_bytes == (2 << 20) - 1);
  CHECK(row.calls == 3);
  CHECK(row.rank_calls == 6);
  CHECK(row.seconds == 6);
  CHECK(row.slowest_seconds == 9);
  CHECK(row.unhindered_call_seconds == 1);
  CHECK(row.raw_bytes == 330);
  CHECK(row.wire_bytes == 105);
  CHECK(row.abs_error == 0.5);
  CHECK(row.range_error == 0.125);
  CHECK(row.largest_error == 0.25);
  CHECK(row.codecs == std::vector<std::string>{"raw", "quant"});
}

TEST_CASE("a full statistics loses no call, keeps the large ones, and merges in either order") {
  std::mt19937 random(3);
  std::vector<Statistics> statistics(2);
  constexpr int calls = 3000;
  for (int i = 0; i < calls; ++i) {
    const Call call{Collective(random() % collectives.size()), false,
                    std::uint64_t{1} << random() % 40, int(random() % 9)};
    statistics[i % 2].record(
        {.call = call, .reason = Reason(random() % 16), .time = 1ns * random()});
    statistics[i % 2].learn({.call = call, .native_seconds = double(random())});
  }
  std::vector<Statistics> merged = statistics;
  merged[0].merge(statistics[1]);
  merged[1].merge(statistics[0]);
  const Report report = report_of(merged[0]);
  CHECK((to_json_text(report) == to_json_text(report_of(merged[1]))));
  std::uint64_t counted = 0;
  std::uint64_t smallest_kept = UINT64_MAX;
  for (const RowReport& row : report.rows) {
    counted += row.rank_calls;
    if (row.collective != "other") smallest_kept = std::min(smallest_kept, row.min_bytes);
  }
  CHECK(counted == calls);
  CHECK(report.rows.front().collective == "other");
  CHECK(smallest_kept > 1024);
}

TEST_CASE("there is room for every collective at every size") {
  const auto statistics = std::make_unique<Statistics>();
  Workspace workspace;
  const std::array<std::byte, 64> data{};
  for (const Collective collective : collectives) {
    for (int power = 0; power < 32; ++power) {
      const Call call{collective, false, std::uint64_t{1} << power};
      statistics->observe({call, Reason::observing}, Element::bytes, data, workspace);
      statistics->record({call, Reason::native_on_trial});
      statistics->record({call, Reason::accelerated});
    }
  }
  CHECK(statistics->rows().rest().rank_calls == 0);
  CHECK(statistics->samples().rest().taken == 0);
}

TEST_CASE("samples predict what the codec does to the whole buffer") {
  const std::vector<float> field = smooth_field();
  const SampleReport samples = samples_of(field, large_bcast, Element::f32);
  Workspace workspace;
  std::vector<std::byte> frame(large_bcast.bytes + frame_slack_bytes);
  const auto off_by = [&](double estimate, Bound bound) {
    const Encoded whole = encode({.element = Element::f32, .bound = bound},
                                 std::as_bytes(std::span(field)), frame, workspace);
    return std::abs(estimate * double(whole.frame_bytes) / double(large_bcast.bytes) - 1);
  };
  CHECK(off_by(ratio_for(samples.abs_error, 1e-2), {.absolute = 1e-2}) < 0.25);
  CHECK(off_by(ratio_for(samples.rel_error, 1e-4), {.relative = 1e-4}) < 0.25);
  CHECK(off_by(ratio_for(samples.range_error, 1e-5), {.range = 1e-5}) < 0.25);

  const Call sum{Collective::allreduce, false, large_bcast.bytes, 100, 2, Op::sum};
  CHECK(ratio_for(samples_of(field, sum, Element::f32).abs_error, 1) ==
        ratio_for(samples.abs_error, 1e-2));
  CHECK(ratio_for(samples_of(field, sum, Element::f32).range_error, 1e-3) ==
        ratio_for(samples.range_error, 1e-5));
}

TEST_CASE("samples predict what records of any length shrink to") {
  std::mt19937 random(5);
  for (const std::size_t fields : {3, 4, 7, 13}) {
    // Each field keeps close to a value of its own.
    std::vector<float> records(large_bcast.bytes / sizeof(float));
    for (std::size_t i = 0; i < records.size(); ++i) {
      records[i] = std::bit_cast<float>(std::uint32_t(i % fields * 0x9e3779b9 + random() % 256));
    }
    Workspace workspace;
    std::vector<std::byte> frame(large_bcast.bytes + frame_slack_bytes);
    const Encoded whole =
        encode({.element = Element::int32}, std::as_bytes(std::span(records)), frame, workspace);
    CAPTURE(fields);
    CHECK(samples_of(records, large_bcast, Element::int32).lossless_ratio >
          0.8 * double(large_bcast.bytes) / double(whole.frame_bytes));
  }
}

TEST_CASE("samples offer no bound where none would apply") {
  const Call product{Collective::reduce, false, large_bcast.bytes, 2, 2, Op::prod};
  for (const SampleReport& samples : {samples_of(smooth_field(), large_bcast, Element::int32),
                                      samples_of(smooth_field(), product, Element::f32)}) {
    CHECK(samples.count == 1);
    CHECK(samples.floating_share == 0);
    CHECK(samples.abs_error.empty());
    CHECK(samples.rel_error.empty());
    CHECK(samples.range_error.empty());
  }
}

TEST_CASE("sampling is rare, skips special values and raises no flag") {
  std::vector<float> field = smooth_field();
  const std::array specials{-1e34F, std::numeric_limits<float>::signaling_NaN(), INFINITY};
  for (std::size_t i = 0; i < field.size(); i += 7) field[i] = specials.at(i % 3);
  std::feclearexcept(FE_ALL_EXCEPT);
  const SampleReport samples = samples_of(field, large_bcast, Element::f32, 10000);
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  CHECK(raised == 0);
  CHECK(samples.count > 10);
  CHECK(samples.count < 50);
  CHECK(std::round(samples.lowest_value) == 260);
  CHECK(std::round(samples.highest_value) == 300);
  CHECK(samples_of(field, {.bytes = 4096}, Element::f32).count == 0);
}

}  // namespace
}  // namespace venturi::test
