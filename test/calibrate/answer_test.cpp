#include "tools/calibrate/answer.h"

#include <vector>

#include "config/text.h"
#include "test/catch.h"
#include "tools/calibrate/process.h"

namespace venturi::calibrate {
namespace {

TEST_CASE("a pattern gives its group in the last match") {
  const std::string output = std::string("E = 1\n\0 e: -2.5e+3, <7>\nE = 3 E = 4\nsum\n 9\n", 43);
  const auto found = [&](const char* text) { return Pattern(text).matches(output).last; };
  CHECK(found(R"(E += +(\S+))") == "4");
  CHECK(found(R"(^E = (\d))") == "3");
  CHECK(found(R"((?:f|e):\s*([\d\.e+\-]+))") == "-2.5e+3");
  CHECK(found(R"(\<([[:digit:]]+)\>$)") == "7");
  CHECK(found(R"(sum\n *(\w+))") == "9");
  CHECK(found(R"((\d*))") == "9");
  CHECK_FALSE(found("F = (.*)"));
  CHECK(Pattern(R"(E = (\d+))").matches(output).count == 3);
  for (const char* bad : {"E", "(", "([a)", "(.*?)", "(?i)(e)", "(a)\\1", "(a)\\", "\\(a\\)"}) {
    CHECK_THROWS(Pattern(bad));
  }
}

TEST_CASE("a long line does not overflow the stack") {
  const std::string line = "E = " + std::string(1 << 20, 'x') + " 12\n";
  CHECK(Pattern(R"(E = .* (\S+))").matches(line).last == "12");
}

TEST_CASE("numbers are read as C and Fortran print them") {
  CHECK(read_number("1.0D-3") == 1e-3);
  CHECK(read_number("+.5q+1") == 5);
  CHECK(read_number("-0.1-100") == -1e-101);
  CHECK(read_number("12\r") == 12);
  for (const char* bad : {"", "NaN", "-inf", "*****", "1.5,", "1e999", "2026-12"}) {
    CHECK_FALSE(read_number(bad));
  }
}

TEST_CASE("NaNs and infinities are counted, and words that resemble them are not") {
  NonFinite found;
  found.count_in("E=-nan NaNNaN 1.0NaN (nan+nanj)\n+Infinity -inf\n");
  found.count_in("nanosecond info infinite finance nan_count\nventuri: nan.toml\n");
  CHECK(found.nans == 6);
  CHECK(found.infinities == 2);
}

TEST_CASE("a number's last digit tells the smallest change that would show") {
  CHECK(last_digit("-253.700") == 1e-3);
  CHECK(last_digit(" 1.25D+03") == 10);
  CHECK(last_digit("0.15-100") == 1e-102);
  CHECK(last_digit("3e5") == 1e5);
  CHECK(last_digit("-11") == 0);
}

TEST_CASE("the answer that strains its tolerance most counts") {
  const std::vector<double> native{-100, 0};
  const auto of = [&](std::vector<double> answers, Tolerance tolerance) {
    return deviation(answers, native, tolerance);
  };
  CHECK(of({-100, 0}, {0.0}).tolerances == 0);
  CHECK(of({-125, 0}, {0.5}).amount == 0.25);
  CHECK(of({-125, 0}, {0.5}).tolerances == 0.5);
  CHECK(of({-125, 1e-30}, {0.5}).tolerances > 1);
  CHECK(of({-125, 3}, {0.5, 4}).tolerances == 0.75);
  CHECK(of({-125, 3}, {.absolute = 4}).amount == 25);
}

TEST_CASE("words survive joining and splitting") {
  const std::vector<std::string> words{"a", "", "b c", "it's", "$HOME", "\\", "\"*\""};
  CHECK(split_words(join_words(words)) == words);
  CHECK(split_words(R"( -x "a \"b\" \c"  d\ e )") ==
        std::vector<std::string>{"-x", R"(a "b" \c)", "d e"});
}

}  // namespace
}  // namespace venturi::calibrate
