#include "tools/calibrate/native_output.h"

#include <fmt/format.h>

#include <string>
#include <vector>

#include "test/catch.h"

namespace venturi::calibrate {
namespace {

/// Runs that are left out print what the first native one does.
struct Runs {
  std::string native;
  std::string bounded;
  std::string second_native = native;
  std::string lossless = native;
  NumberLimits limits{1e-8};

  [[nodiscard]] NumberChange change() const {
    NativeOutput output({native}, limits);
    output.learn_from_native(std::vector{second_native});
    output.learn_from_lossless(std::vector{lossless});
    return output.largest_change(std::vector{bounded}).value_or(NumberChange());
  }
};

bool passes(const Runs& runs) { return runs.change().limits <= 1; }

TEST_CASE("numbers are found as C and Fortran print them, and clocks are not") {
  const auto numbers = [](const char* line) {
    std::vector<double> values;
    const std::vector<std::string> texts{line};
    for (const auto& [key, series] : find_numbers(texts)) {
      for (const PrintedNumber number : series.numbers) values.push_back(number.value);
    }
    return values;
  };
  CHECK(numbers("k =-0.5000-0.2500-100.5 1.0D-3 0.1-100 .5") ==
        std::vector{-0.5, -0.25, -100.5, 1e-3, 1e-101, 0.5});
  CHECK(numbers("FFTW3 x_1 took 2. (1.e2,3e) 0.5s") == std::vector<double>{2, 100, 3, 0.5});
  CHECK(numbers("at 11: 4:53 on 2027-01-02 or 01/02/2027, 0:00:04 and 9:30").empty());
  CHECK(numbers("0: 1.5 1:12.5") == std::vector<double>{0, 1.5, 1, 12.5});
  CHECK(numbers("venturi: 12 calls").empty());
}

TEST_CASE("a number keeps half as many digits as the answer") {
  CHECK(passes({"P = 2.500000", "P = 2.500200"}));
  const NumberChange change = Runs{"T 1.0  P = 2.500000", "T 1.0  P = 2.501000"}.change();
  CHECK(change.limits > 1);
  CHECK(change.summary == "P: moves by 4.0e-04, limit 1.0e-04");
  CHECK(change.message == R"("T 1.0 P = 2.501000" has 2.501 for the native 2.5)");
  CHECK(passes({"P = 2.50", "P = 2.51"}));
  CHECK_FALSE(passes({"P = 2.50", "P = 2.52"}));
  CHECK_FALSE(passes({"P = 2", "P = 2.25"}));
  CHECK(passes({"f 0.040000\nf -0.000002", "f 0.040000\nf 0.000001"}));
  CHECK_FALSE(passes({"atoms 8000", "atoms 7990"}));
  CHECK_FALSE(passes({"lost 0", "lost 5"}));
  CHECK(passes({"in 558 iterations", "in 570 iterations"}));
  CHECK_FALSE(passes({"in 558 iterations", "in 900 iterations"}));
}

TEST_CASE("a number that overflows its Fortran field has changed") {
  CHECK_FALSE(passes({"residual 0.000001", "residual ********"}));
  CHECK_FALSE(passes({"P 2.500\nP 2.600\nP 2.700", "P 2.500\nP *****\nP 2.700"}));
  CHECK_FALSE(passes({"step P\n1 2.500\n2 2.600", "step P\n1 2.500\n2 *****"}));
  CHECK(passes({"** P 2.500 **\n*****", "** P 2.500 **\n*****\n*** warning 1 ***"}));
  CHECK(passes({"time 9.91 s", "time **** s"}));
}

TEST_CASE("a small number may not grow a hundredfold") {
  CHECK(passes({"true residual 9.742e-11", "true residual 9.0e-09"}));
  CHECK(passes({"true residual 9.742e-11", "true residual 1.0e-15"}));
  CHECK(Runs{"true residual 1.0e-10", "true residual 1.1e-08"}.change().summary ==
        "true residual: 110 times larger, limit 100");
  CHECK_FALSE(passes({"r 1.0e+00\nr 1.0e-05\nr 1.0e-11", "r 1.0e+00\nr 1.0e-05\nr 1.0e-08"}));
  CHECK_FALSE(passes(
      {"residual 1.0e-10 in 0.31 s", "residual 1.0e-06 in 0.22 s", "residual 1.0e-10 in 0.35 s"}));
  CHECK(passes({"r 3.0e-13\nr 2.0e-12", "r 4.0e-11\nr 3.0e-11"}));
  CHECK_FALSE(passes({"r 3.0e-13\nr 2.0e-06", "r 4.0e-10\nr 2.0e-06"}));
  CHECK_FALSE(passes({.native = "r 1.0e-10", .bounded = "r 1.0e-06", .limits = {}}));
  CHECK(passes({.native = "P 2.500", .bounded = "P 2.600", .limits = {}}));
}

TEST_CASE("round-off may grow to the tolerance, unless it is called an error") {
  CHECK(passes({"sum = 2.2e-21", "sum = -1.3e-13"}));
  CHECK_FALSE(passes({"sum = 2.2e-21", "sum = 1.3e-06"}));
  CHECK_FALSE(passes({"error = 2.2e-16", "error = 1.3e-10"}));
  CHECK(passes({"E -725583.99 drift 1.2e-10", "E -725583.99 drift 3.1e-05"}));
  CHECK_FALSE(passes({"p 3.1e-13", "p 4.1e-09"}));
  CHECK(passes({.native = "p 3.1e-13", .bounded = "p 4.1e-09", .lossless = "p -1.7e-13"}));
}

TEST_CASE("what moves without a bound is not held against one") {
  CHECK(passes({"x 1.2345 E 5.0000", "x 9.8765 E 5.0000", "x 1.2346 E 5.0000"}));
  CHECK_FALSE(passes({"x 1.2345 E 5.0000", "x 1.2345 E 5.1000", "x 1.2346 E 5.0000"}));
  CHECK(passes({"x 0.0100\nx 0.0100", "x 0.0300\nx 0.0100", "x 0.0100\nx 0.0200"}));
  CHECK(passes({.native = "T 1.0000", .bounded = "T 1.0300", .lossless = "T 0.9900"}));
  CHECK_FALSE(passes({.native = "T 1.0000", .bounded = "T 1.3000", .lossless = "T 0.9900"}));
  CHECK(passes({.native = "r 1.0e-10", .bounded = "r 1.1e-07", .lossless = "r 2.1e-07"}));
}

TEST_CASE("times and dates may change even where the native runs agree on them") {
  CHECK(passes({"g_psi : 0.01s CPU 0.01s WALL", "g_psi : 0.04s CPU 0.09s WALL"}));
  CHECK(passes({"run : 59.00s CPU", "run : 1m 0.50s CPU"}));
  CHECK(passes({"ended on 31 at 10:59", "ended on 1 at 11:03"}));
  CHECK(passes({"Peak memory 24.58", "Peak memory 31.02"}));
  CHECK(passes({"Other | 0.006647 | 0.17", "Other | 0.007 | 0.31", "Other | 0.006712 | 0.17"}));
  CHECK(passes({"Timings\n---\nsetup 0.02", "Timings\n---\nsetup 0.07"}));
  CHECK_FALSE(passes({"Timings\n\nmean 0.02", "Timings\n\nmean 0.07"}));
  CHECK_FALSE(passes({"E 1.234 wall 3.2", "E 1.434 wall 3.2"}));
  CHECK_FALSE(passes({"0.3s CPU, E 1.234", "0.3s CPU, E 1.434"}));
  CHECK_FALSE(passes({"relaxation time 1.2345678", "relaxation time 1.3345678"}));
  CHECK_FALSE(passes({"accuracy 0.91 t 0.35", "accuracy 0.52 t 0.35", "accuracy 0.91 t 0.41"}));
}

TEST_CASE("the lines of ranks may come in any order") {
  const std::string first = "rank 0 has 1.5000\n";
  const std::string second = "rank 1 has 7.2500\n";
  CHECK(passes({first + second, second + first}));
  CHECK_FALSE(passes({first + second, "rank 1 has 7.3500\n" + first, second + first}));
  CHECK_FALSE(passes({first + second, "rank 0 has 7.2500\nrank 1 has 1.5000\n"}));
}

TEST_CASE("an iteration may take another way to the same end") {
  const std::string native = "1 E -3.50000\n2 E -3.90000\n3 E -3.99900\n4 E -4.00000\n";
  CHECK(passes({native, "1 E -3.60000\n2 E -3.95000\n3 E -3.99950\n4 E -4.00000\n"}));
  CHECK(passes({native, native + "5 E -4.00010\n6 E -4.00011\n"}));
  CHECK_FALSE(passes({native, "1 E -3.50000\n2 E -3.90000\n"}));
  CHECK_FALSE(passes({"x 1.0000\nx 2.0000\nx 3.0000", "x 1.1000\nx 2.0000\nx 3.0000"}));
}

TEST_CASE("warnings may come and go, but a result may not go") {
  const std::string table = "Step E\n0 1.5000\n50 2.5000\n";
  CHECK(passes({table, "Step E\n0 1.5000\nWARNING: 3.25 is odd\n50 2.5000\n"}));
  CHECK_FALSE(passes({table, "Step E\n0 1.6000\nWARNING: 3.25 is odd\n50 2.5000\n"}));
  CHECK(passes({"negative rho: 1.2E-04\n2 not converged\n", ""}));
  CHECK(Runs{"P = 2.500", "P = none"}.change().message == R"(it prints no line like "P = 2.500")");
  CHECK(passes({"P = 2.500", "", ""}));
}

TEST_CASE("answers and ignored lines are left out") {
  Runs runs{"P 2.500\nr 1.0e-10", "P 2.600\nr 1.0e-07"};
  runs.limits.answers = {1e-10};
  CHECK(runs.change().summary.starts_with("P:"));
  runs.limits.is_ignored = [](std::string_view line) { return line.starts_with('P'); };
  CHECK(runs.change().limits == 0);
}

TEST_CASE("one changed number is found among many, and in a long line") {
  for (const char* separator : {"\n", " "}) {
    Runs runs;
    for (int i = 0; i < 5000; ++i) {
      runs.native += fmt::format("{:.1e}{}", 1e-7, separator);
      runs.bounded += fmt::format("{:.1e}{}", i == 777 ? 2e-5 : 3e-7, separator);
    }
    CHECK(Runs{runs.native, runs.bounded}.change().message.ends_with("2e-05 for the native 1e-07"));
  }
  const std::string digits(100'000, '7');
  CHECK(passes({digits, digits + '1'}));
}

}  // namespace
}  // namespace venturi::calibrate
