// Jobs whose settings are wrong, or not the same on all ranks.
#include <unistd.h>

#include "test/catch.h"
#include "test/shim/fixture/job.h"

namespace venturi::test {
namespace {

TEST_CASE("Ranks with different settings stop, and name the difference", "[jobs]") {
  Job job;
  const auto [variable, named] =
      GENERATE(table<std::string, std::string>({{"VENTURI_ABS_ERROR=0.5", "abs_error"},
                                                {"VENTURI_MIN_BYTES=1GiB", "min_bytes"},
                                                {"VENTURI_MODE=observe", "mode"},
                                                {"VENTURI_POLICY=", "lz4"}}));
  const std::string rule = "version = 1\n[[rule]]\ncodec = ";
  const std::string usual = "VENTURI_POLICY=" + job.write("usual.toml", rule + "'raw'");
  const std::string other = job.write("other.toml", rule + "'lz4'");
  job.start({{usual}, {usual}, {usual, variable.ends_with('=') ? variable + other : variable}});
  REQUIRE_FALSE(job.succeeded());
  CAPTURE(variable, job.read("stderr"));
  REQUIRE(job.count(named) == 1);
}

TEST_CASE("A policy that one rank cannot read stops the job", "[jobs]") {
  Job job;
  const std::string policy = "VENTURI_POLICY=" + job.write("policy.toml", "version = 1\n");
  job.start({{policy}, {"VENTURI_POLICY=" + job.path("missing.toml")}, {policy}});
  REQUIRE_FALSE(job.succeeded());
  CAPTURE(job.read("stderr"));
  REQUIRE(job.count("missing.toml") == 1);
}

TEST_CASE("Only rank 0 opens a policy file that all ranks name", "[jobs]") {
  Job job;
  // The other ranks run in a folder that has no such file.
  const std::string policy = "VENTURI_POLICY=policy.toml";
  REQUIRE(!job.write("policy.toml", "version = 1\n[[rule]]\ncodec = 'lz4'\n").empty());
  job.start({{"env", "--chdir=" + job.path(""), policy}, {policy}, {policy}});
  const bool succeeded = job.succeeded();
  CAPTURE(job.read("stderr"));
  REQUIRE(succeeded);
}

TEST_CASE("A rank that names no policy file stops a job that has one", "[jobs]") {
  Job job;
  const Variables named{"VENTURI_POLICY=" + job.write("policy.toml", "version = 1\n[[rule]]\n")};
  job.start(GENERATE(true, false) ? std::vector{named, {}} : std::vector{{}, named});
  REQUIRE_FALSE(job.succeeded());
  REQUIRE(job.count("rules in the policy file") == 1);
}

TEST_CASE("A bad policy stops the job with one message", "[jobs]") {
  Job job;
  const Variables variables{"VENTURI_POLICY=" +
                            job.write("site.toml", "version = 1\n[[rule]]\ncodec = 'qant'\n")};
  job.start({variables, variables, variables});
  REQUIRE_FALSE(job.succeeded());
  CAPTURE(job.read("stderr"));
  REQUIRE(job.messages().size() == 1);
  REQUIRE(job.count("site.toml:3") == 1);
  REQUIRE(job.count("quant") == 1);
}

TEST_CASE("Spelling, the log level and the report's path may differ among ranks", "[jobs]") {
  Job job;
  job.start({{"VENTURI_MIN_BYTES=1MiB", "VENTURI_LOG=trace"},
             {"VENTURI_MIN_BYTES=1048576", "VENTURI_REPORT=" + job.path("report.json")},
             {"VENTURI_MIN_BYTES=1024KiB", "VENTURI_LOG=info"}});
  const bool succeeded = job.succeeded();
  CAPTURE(job.read("stderr"));
  REQUIRE(succeeded);
  REQUIRE(job.count("[0] ") > 0);
  REQUIRE(job.count("[1] ") == 0);
}

TEST_CASE("A misspelt variable is reported once, and nothing else is said", "[jobs]") {
  Job job;
  const Variables variables{"VENTURI_MIN_NODES=1", "VENTURI_ABS_EROR=1"};
  job.start({variables, variables, variables});
  REQUIRE(job.succeeded());
  CAPTURE(job.read("stderr"));
  REQUIRE(job.messages().size() == 1);
  REQUIRE(job.count("VENTURI_ABS_ERROR") == 1);
}

TEST_CASE("A tag that matches no test fails the job", "[jobs]") {
  Job job;
  job.start({{}}, "[no-such-workload]");
  REQUIRE_FALSE(job.succeeded());
}

TEST_CASE("A rank 0 that is late for its first collective brings no warning", "[late]") {
  Job job;
  job.start({{}, {}}, "[late-workload]");
  REQUIRE(job.succeeded());
  REQUIRE(job.messages().empty());
}

TEST_CASE("A rank without the library gets no wrong data, and the others say so", "[stranded]") {
  Job job;
  job.start({{}, {"LD_PRELOAD=" + from_meson("TEST_PRELOAD_WITHOUT_LIBRARY")}},
            "[stranded-workload]");
  while (job.running() && job.messages().empty()) usleep(100000);
  CAPTURE(job.read("stderr"), job.output());
  REQUIRE(job.running());
  REQUIRE(job.count("without libventuri.so") == 1);
  REQUIRE(job.output().find("delivered") == std::string::npos);
}

}  // namespace
}  // namespace venturi::test
