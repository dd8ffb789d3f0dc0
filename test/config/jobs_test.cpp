// Which rules hold in a job: its size, its program's name, and what a calibration stores.
#include <string>
#include <utility>
#include <vector>

#include "config/calibration.h"
#include "config/keys.h"
#include "config/lint.h"
#include "config/policy_file.h"
#include "config/text.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

const std::string calibrated = R"(
  [[calibration]]
  program = "pw.x"
  launcher = "srun -n 8 --exclusive"
  command = "pw.x -in short.in"
  [[rule]]
  name = "first"
  program = "pw.x"
  job_ranks = [8, 16]
  range_error = 1e-7
)";

Settings job_of(const std::string& toml, int ranks, const Variables& variables = {},
                const Program& program = {"pw.x"}) {
  Settings settings = settings_of(toml, variables);
  settings.policy_path = "pw.toml";
  settings.resolve(program, ranks);
  return settings;
}

/// Of a call on four of the job's ranks.
bool is_lossy(const Settings& job) {
  const Decision decision = decide(job.policy, {.bytes = 1 << 20, .ranks = 4, .nodes = 4});
  REQUIRE(decision.accelerated());
  return decision.action.bound.allows_loss();
}

TEST_CASE("a bound holds only in jobs of the listed sizes, and others are told how to add theirs") {
  for (const int ranks : {8, 16}) {
    CHECK(is_lossy(job_of(calibrated, ranks)));
    CHECK(job_of(calibrated, ranks).warnings.empty());
  }
  for (const int ranks : {4, 12, 64}) CHECK_FALSE(is_lossy(job_of(calibrated, ranks)));
  const Settings job = job_of(calibrated, 64);
  CHECK(job.policy.rules.front().name == "first");
  REQUIRE(job.warnings.size() == 1);
  check_has(
      job.warnings[0],
      R"(venturi calibrate --confirm pw.toml --launcher "srun -n 64 --exclusive" -- pw.x -in short.in)");
  CHECK(job_of(calibrated, 64, {"VENTURI_MODE=off"}).warnings.empty());
}

TEST_CASE("the advice for another size does not keep the old size's hosts") {
  for (const auto& [stored, advised] :
       {std::pair("mpiexec --host a:4,b:4 -np 8", "mpiexec --host HOSTS -np 64"),
        std::pair("mpiexec -n 8 -hosts a,b -ppn 4", "mpiexec -n 64 -hosts HOSTS -ppn 4"),
        std::pair("srun --nodes=2 --ntasks=8", "srun --nodes=NODES --ntasks=64"),
        std::pair("srun -N 2 -n 8 -w n[1-2]", "srun -N NODES -n 64 -w HOSTS"),
        std::pair("mpirun -N 4 -n 8", "mpirun -N 4 -n 64"),
        std::pair("mpirun -nolocal -np 8", "mpirun -nolocal -np 64")}) {
    Calibration calibration;
    calibration.program = "pw.x";
    calibration.launcher = stored;
    check_has(confirm_command("pw.toml", {&calibration, 1}, {"pw.x"}, 64), in_quotes(advised));
  }
}

TEST_CASE("a variable that rounds what a policy leaves lossless is warned of") {
  const auto warnings = [](const std::string& toml, const Variables& variables) {
    std::string all;
    for (const std::string& warning : job_of(toml, 8, variables).warnings) all += warning;
    return all;
  };
  const char* const bound = "VENTURI_RANGE_ERROR=1e-9";
  const char* const sends = "VENTURI_POINT_TO_POINT=true";
  const char* const nonblocking = "VENTURI_NONBLOCKING=true";
  const std::string bcast = "[[rule]]\ncollective = 'bcast'\nabs_error = 1\n";
  check_has(warnings(calibrated, {bound}), "also rounds the calls that pw.toml leaves lossless");
  check_has(warnings(calibrated, {nonblocking}), R"("first" in pw.toml to nonblocking calls)");
  check_has(warnings(bcast, {sends}), "in pw.toml to sends");
  CHECK(warnings(calibrated, {bound, sends, "VENTURI_MODE=observe"}).empty());
  CHECK(warnings(calibrated, {"VENTURI_RANGE_ERROR=0", sends}).empty());
  CHECK(warnings(bcast, {bound, nonblocking}).empty());
  CHECK(warnings(calibrated + "collective = 'none'", {nonblocking}).empty());
  CHECK(warnings(bcast + "point_to_point = true", {sends}).empty());
  CHECK(warnings("[[rule]]\ncollective = 'bcast'", {bound, sends}).empty());
}

TEST_CASE("a rule without job_ranks holds in jobs of any size") {
  const Settings job = job_of("[[rule]]\nprogram = 'pw.x'\nrange_error = 1e-7", 64);
  CHECK(is_lossy(job));
  CHECK(job.warnings.empty());
}

TEST_CASE("a size with rules of its own passes over those of other sizes") {
  const std::string toml =
      calibrated + "[[rule]]\nname = 'first'\njob_ranks = 64\nrange_error = 1e-9";
  const Settings job = job_of(toml, 64);
  CHECK(job.policy.rules.front().range_error == 1e-9);
  CHECK(job.warnings.empty());
  CHECK(lint_last(parse_rules(toml, "")).empty());
}

TEST_CASE("a variable gives no untried size a rule's bound, but may give its own") {
  CHECK_FALSE(is_lossy(job_of(calibrated, 64, {"VENTURI_JOB_RANKS=64"})));
  CHECK(is_lossy(job_of(calibrated, 64, {"VENTURI_RANGE_ERROR=1e-9"})));
  CHECK(is_lossy(job_of("", 8, {"VENTURI_RANGE_ERROR=1e-9", "VENTURI_JOB_RANKS=8"})));
  CHECK_FALSE(is_lossy(job_of("", 64, {"VENTURI_RANGE_ERROR=1e-9", "VENTURI_JOB_RANKS=8"})));
}

TEST_CASE("a mistaken list of job sizes is refused") {
  for (const std::string sizes : {"[]", "[0]", "-2", "2.5", "'1,024'", "'2-16'", "true"}) {
    check_has(error_of([&] { settings_of("[[rule]]\njob_ranks = " + sizes); }), "job_ranks: ");
  }
}

TEST_CASE("a policy with no rule for the job's program says so") {
  const Settings job = job_of(calibrated, 8, {}, {"lmp"});
  CHECK_FALSE(is_lossy(job));
  REQUIRE(job.warnings.size() == 1);
  check_has(job.warnings[0], R"(no rule is for "lmp")");
}

TEST_CASE("a rule names its program, whatever characters the name has") {
  for (const std::string file : {"my app", " a ", "a,b", "a;b", "a*", "a?", "it's \"x\"", "a\\x41",
                                 "a\\", "\xff\t\n", "größe", "[1]"}) {
    CAPTURE(file);
    const Program program = program_of(std::vector{"./" + file}, "");
    Rule rule = open_rule();
    rule.name = "named";
    rule.programs = std::vector{program.name()};
    const Rule read = parse_rules(to_toml(rule), "").at(0);
    CHECK(holds_for(read, program));
    CHECK_FALSE(holds_for(read, {"a"}));
  }
}

TEST_CASE("a program's command has its path and its interpreter, and no arguments") {
  using Words = std::vector<std::string>;
  CHECK(program_of(Words{"./app", "in"}, "./app").command == "./app");
  CHECK(program_of(Words{"python3", "-m", "mpi4py", "a b/x.py", "in"}, "").command ==
        "python3 -m mpi4py 'a b/x.py'");
}

TEST_CASE("a script is known by its own name") {
  const auto name = [](std::string_view line, std::string_view started = "") {
    const std::vector<std::string_view> words = split(line, " ");
    return program_of(std::vector<std::string>(words.begin(), words.end()), started).name();
  };
  for (const char* line :
       {"python3 x.py y.py", "/usr/bin/python3.13t -u a/x.py", "python -W ignore -Xdev x.py -c 1",
        "python3 -m mpi4py -rc threads=0 x.py", "python3 -um mpi4py.futures x.py",
        "pypy3 -- x.py"}) {
    CHECK(name(line) == "x.py");
  }
  CHECK(name("python3 -u -m package.solver x.py") == "package.solver");
  CHECK(name("python3 -m mpi4py -m solver") == "solver");
  CHECK(name("python3 -c code x.py") == "python3");
  CHECK(name("julia -t 2 --project=. x.jl") == "x.jl");
  CHECK(name("/bin/unknown -f ./script input", "./script") == "script");
  CHECK(name("./python3_solver input", "./python3_solver") == "python3_solver");
}

TEST_CASE(
    "a rule for an interpreter holds for all its scripts, and one for a script for no other") {
  const Program script{"python3", "x.py"};
  const auto rule_for = [](const std::string& name) {
    return "[[rule]]\nabs_error = 1\nprogram = '" + name + "'";
  };
  CHECK(is_lossy(job_of(rule_for("python3"), 4, {}, script)));
  CHECK(is_lossy(job_of(rule_for("x.py"), 4, {}, script)));
  CHECK_FALSE(is_lossy(job_of(rule_for("y.py"), 4, {}, script)));
}

TEST_CASE("a calibration reads back as it was written") {
  const Calibration written{
      .answers = {R"(^! +E = (\S+) )", "it's \"\t\xff\\x41 (1)", std::string(200, '.')},
      .tolerance = 1e-8,
      .check = "cmp \"$1\" \"$2\"\ntrue"};
  const Calibration read = parse_policy(to_toml(written), "").calibrations.at(0);
  CHECK(read.answers == written.answers);
  CHECK(read.tolerance == written.tolerance);
  CHECK_FALSE(read.abs_tolerance);
  CHECK(read.check == written.check);
}

TEST_CASE("a policy with CR line ends is refused for that cause") {
  for (const char* toml : {"version = 1\r[[rule]]\r", "# A comment\r[[rule]]\rabs_error = 1"}) {
    check_has(error_of([&] { settings_of(toml); }), "carriage return alone");
  }
}

}  // namespace
}  // namespace venturi::test
