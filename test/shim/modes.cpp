// The log, the report, and the modes off, observe and verify, in real jobs.
#include <nlohmann/json.hpp>

#include "test/catch.h"
#include "test/shim/fixture/job.h"

namespace venturi::test {
namespace {

/// Runs three ranks on one node under a policy that takes large calls there.
void run(Job& job, Variables variables, const std::string& tag = "[workload]") {
  variables.insert(variables.begin(),
                   {"VENTURI_MIN_NODES=1", "VENTURI_REPORT=" + job.path("report.json")});
  job.start({variables, variables, variables}, tag);
  const bool succeeded = job.succeeded();
  CAPTURE(job.read("stderr"), job.output());
  REQUIRE(succeeded);
  REQUIRE(job.output().find("venturi") == std::string::npos);
}

nlohmann::json report_of(const Job& job) { return nlohmann::json::parse(job.read("report.json")); }

/// The report's only row for this collective and reason.
nlohmann::json row_of(const Job& job, const std::string& collective, const std::string& reason) {
  const nlohmann::json report = report_of(job);
  std::vector<nlohmann::json> rows;
  for (const nlohmann::json& row : report.at("rows")) {
    if (row.at("collective") == collective && row.at("reason") == reason) rows.push_back(row);
  }
  CAPTURE(report.dump());
  REQUIRE(rows.size() == 1);
  return rows.front();
}

double figure(const nlohmann::json& object, const char* member) { return object.at(member); }

TEST_CASE("The report and the summary count what the job did", "[jobs]") {
  Job job;
  run(job, {"VENTURI_LOG=info", "VENTURI_ABS_ERROR=0.05"});
  REQUIRE(figure(report_of(job), "ranks_counted") == 3);
  REQUIRE(figure(row_of(job, "bcast", "small"), "rank_calls") == 3);
  const nlohmann::json bcast = row_of(job, "bcast", "accelerated");
  REQUIRE(figure(bcast, "calls") == 1);
  REQUIRE(figure(bcast, "raw_bytes") == 2 * 1048576);
  REQUIRE(figure(bcast, "wire_bytes") > 0);
  REQUIRE(figure(bcast, "wire_bytes") < 1048576);
  REQUIRE(figure(bcast, "abs_error") == 0.05);
  REQUIRE(figure(bcast, "codec_seconds") > 0);
  CAPTURE(job.read("stderr"));
  REQUIRE(job.count("default-move") == 1);
}

TEST_CASE("The report says when nothing was intercepted", "[jobs]") {
  Job job;
  run(job, {}, "[idle-workload]");
  REQUIRE(report_of(job).at("rows").empty());
  REQUIRE(job.read("report.json").find("intercepted") != std::string::npos);
}

TEST_CASE("Ranks learn in step although only one keeps a log", "[jobs]") {
  Job job;
  job.start({{}, {"VENTURI_LOG=trace"}, {}}, "[outrun-workload]");
  const bool succeeded = job.succeeded();
  CAPTURE(job.output());
  REQUIRE(succeeded);
  REQUIRE(job.count("native_is_faster") > 600);
}

TEST_CASE("The report shows what was learnt", "[jobs]") {
  Job job;
  run(job, {}, "[repeated-workload]");
  const nlohmann::json result = report_of(job).at("learnt").at(0);
  REQUIRE(figure(result, "nodes") == 3);
  REQUIRE(figure(result, "native_seconds") > 0);
  REQUIRE(figure(row_of(job, "bcast", "native_on_trial"), "calls") > 0);
}

TEST_CASE("Observe mode samples the data of native calls", "[jobs]") {
  Job job;
  run(job, {"VENTURI_MODE=observe"}, "[native-workload]");
  const nlohmann::json samples = row_of(job, "bcast", "observing").at("samples");
  REQUIRE(figure(samples, "floating_share") == 1);
  REQUIRE(figure(samples, "lowest_value") >= 10);
  REQUIRE(figure(samples, "highest_value") < 256);
  REQUIRE(figure(samples.at("abs_error").back(), "ratio") > figure(samples, "lossless_ratio"));

  const nlohmann::json report = report_of(job);
  std::vector<nlohmann::json> sites;
  for (const nlohmann::json& site : report.at("sites")) {
    if (site.at("calls").at("reason") == "observing" &&
        site.at("calls").at("collective") == "bcast")
      sites.push_back(site);
  }
  REQUIRE(sites.size() == 1);
  REQUIRE(figure(sites[0].at("calls"), "rank_calls") == 3);
  REQUIRE(sites[0].at("data") == "doubles");
  REQUIRE(sites[0].at("stack").dump().find("venturi::test::check(") != std::string::npos);
  const nlohmann::json& waiting = report.at("waiting");
  REQUIRE(figure(waiting, "least_seconds") > 0);
  REQUIRE(figure(waiting, "least_seconds") < figure(waiting, "mean_seconds"));
  REQUIRE(figure(waiting, "mean_seconds") < figure(waiting, "most_seconds"));
}

TEST_CASE("The trace gives each call's route and reason", "[jobs]") {
  Job job;
  run(job, {"VENTURI_LOG=trace", "VENTURI_ALGORITHM=chain", "VENTURI_MIN_BYTES=1KiB"});
  CAPTURE(job.read("stderr"));
  REQUIRE(job.count("[0] bcast 8 bytes") == 1);
  REQUIRE(job.count("[2] bcast 1048576 bytes, rule \"default-move\": accelerated, chain") == 1);
  REQUIRE(job.count("native (small)") == 3);
  REQUIRE(job.count(": accelerated") == 6);
}

TEST_CASE("The summary's time stays within the run's when threads overlap", "[jobs]") {
  Job job;
  run(job, {}, "[threads-workload]");
  const double seconds = figure(row_of(job, "allreduce", "small"), "slowest_seconds");
  REQUIRE(seconds > 0);
  REQUIRE(seconds <= figure(report_of(job), "wall_seconds"));
}

TEST_CASE("Verify mode writes no send buffer, and knows native MPI's own faults", "[jobs]") {
  Job job;
  run(job, {"VENTURI_MODE=verify", "VENTURI_MIN_BYTES=0", "VENTURI_MIN_NODES=1"},
      "[delicate-workload]");
}

TEST_CASE("Verify mode passes right results", "[jobs]") {
  Job job;
  run(job,
      {"VENTURI_MODE=verify", "VENTURI_MIN_BYTES=0",
       GENERATE("VENTURI_ABS_ERROR=0.05", "VENTURI_ABS_ERROR=0", "VENTURI_REL_ERROR=1e-5",
                "VENTURI_RANGE_ERROR=1e-5")},
      "[wide-workload]");
}

TEST_CASE("Verify mode reports the largest error", "[jobs]") {
  Job job;
  run(job, {"VENTURI_MODE=verify", "VENTURI_ABS_ERROR=0.05"});
  for (const char* collective : {"bcast", "allreduce"}) {
    const double error = figure(row_of(job, collective, "accelerated"), "largest_error");
    REQUIRE(error > 0.005);
    REQUIRE(error <= 0.05);
  }
}

TEST_CASE("Verify mode stops a job whose promise is broken", "[jobs]") {
  Job job;
  const Variables variables{"VENTURI_MODE=verify", "VENTURI_MIN_NODES=1"};
  job.start({variables, variables}, "[corrupt-workload]");
  REQUIRE_FALSE(job.succeeded());
  CAPTURE(job.read("stderr"));
  REQUIRE(job.count("bcast") > 0);
}

TEST_CASE("An unwritable report is announced early, and costs the job nothing", "[jobs]") {
  Job job;
  run(job, {"VENTURI_REPORT=" + job.path("no/such/folder.json"), "VENTURI_LOG=trace"});
  CAPTURE(job.read("stderr"));
  REQUIRE(job.count("no/such/folder.json") == 1);
  const std::string log = job.read("stderr");
  REQUIRE(log.find("no/such/folder.json") < log.find("[0] bcast"));
}

}  // namespace
}  // namespace venturi::test
