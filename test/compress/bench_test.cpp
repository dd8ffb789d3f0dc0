
#include <cmath>

#include "compress/accuracy.h"
#include "test/catch.h"
#include "test/compress/fields.h"
#include "test/config/support.h"
#include "tools/bench/codecs/table.h"

namespace venturi::test {
namespace {

std::string write(const ScratchFolder& folder, const std::string& name, const Data& content) {
  return folder.write(name, {reinterpret_cast<const char*>(content.data()), content.size()});
}

/// The table, or the complaint.
std::string outcome(const CodecBenchOptions& options) {
  std::string text(4096, '\0');
  std::FILE* out = fmemopen(text.data(), text.size(), "w");
  std::string complaint;
  try {
    print_codec_table(options, out);
  } catch (const std::runtime_error& error) {
    complaint = std::string("failed: ") + error.what();
  }
  std::fclose(out);
  return complaint.empty() ? text.substr(0, text.find('\0')) : complaint;
}

void check_says(const CodecBenchOptions& options, const std::string& words) {
  check_has(outcome(options), words);
}

std::size_t violations(std::vector<float> sent, std::vector<float> got, Bound bound) {
  return compare(Element::f32, bound, std::as_bytes(std::span(sent)), std::as_bytes(std::span(got)))
      .violations;
}

TEST_CASE("The judge of accuracy finds each kind of fault") {
  CHECK(violations({1, NAN, INFINITY, -0.0F}, {1.5F, NAN, INFINITY, 0}, {0.5}) == 0);
  CHECK(violations({1}, {1.5F}, {std::nextafter(0.5, 0.0)}) == 1);
  CHECK(violations({1, 100}, {1.25F, 100.25F}, {0.5, 0.01}) == 1);
  CHECK(violations({0, NAN, INFINITY, 1}, {0.1F, std::nanf("1"), 1e38F, NAN}, {HUGE_VAL}) == 4);
  CHECK(violations({-0.0F}, {0}, {}) == 1);
  CHECK(violations({1, -100, 1e30F}, {2, -99, 1e30F}, {.range = 0.01}) == 0);
  CHECK(violations({1, -100, 1e30F}, {2.5F, -100, 1e30F}, {.range = 0.01}) == 1);
  CHECK(violations({1e19F, 1e20F}, {1.1e19F, 1.01e20F}, {.range = 0.5}) == 1);
  CHECK(violations({1e-40F}, {0}, {1}) == 1);
  const Data whole = bytes_of<double>({0x1p48, 0x1p49});
  const Data moved = bytes_of<double>({0x1p48 + 0.25, 0x1p49 + 0.25});
  CHECK(compare(Element::f64, {0.5}, whole, moved).violations == 1);
  CHECK(violations({1, -99, 2, -99}, {1, -99, 2, -98.9F}, {0.5}) == 1);
  CHECK(violations({1, 99, 2, 99}, {1.5F, 99, 2, 99}, {.range = 0.1}) == 1);
  CHECK(violations({1, 99, 2, 98}, {1.5F, 99.5F, 2, 98}, {.range = 0.1}) == 0);
}

TEST_CASE("The codec benchmark takes its bound from the valid range") {
  std::vector<float> values{-1e34F, NAN, 9.97e36F, -50};
  for (int i = 0; i <= 200; ++i) values.push_back(static_cast<float>(i));
  const ScratchFolder folder;
  const std::string file = write(folder, "file.F32", bytes_of(values));
  const std::string table = outcome({.file = file});
  for (const char* words : {"1e-4 of the valid range: 0.025\n", "memcpy ", "lz4     lossless",
                            "quant   bounded", "zfp     bounded"}) {
    check_has(table, words);
  }
  check_says({.file = file, .relative = 0.01, .max_bytes = 402}, "400 of 820 bytes");
  check_says({.file = file, .range = 0.01}, "0.01 of the largest magnitude, 200\n");
}

TEST_CASE("The codec benchmark names what is wrong with its input") {
  const ScratchFolder folder;
  const std::string odd = write(folder, "odd.f64", Data(24));
  const std::string empty = write(folder, "empty.f32", {});
  const std::string unnamed = write(folder, "unnamed.bin", Data(64));
  check_says({.file = "missing.f32"}, "failed: missing.f32: No such file");
  check_says({.file = "/"}, "Is a directory");
  check_says({.file = empty}, "the file is empty");
  check_says({.file = odd, .complex = true}, "no whole number of 16-byte values");
  check_says({.file = unnamed}, "give --type");
  check_says({.file = unnamed, .type = "f64"}, "the values have no range");
  check_says({.file = odd, .absolute = -1}, "--abs-error must be a positive number");
  check_says({.file = odd, .relative = NAN}, "--rel-error must be a positive number");
  check_says({.file = odd, .range = 0}, "--range-error must be a positive number");
  check_says({.file = odd, .chunk_bytes = 1 << 21}, "--chunk-bytes must be");
}

}  // namespace
}  // namespace venturi::test
