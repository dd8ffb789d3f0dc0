#include <cfenv>

#include "compress/float_environment.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

struct Job {
  Encoding encoding;
  Data chunk;
};

std::vector<Job> jobs() {
  std::vector<Job> all;
  for (const Element element : {Element::f32, Element::f64}) {
    for (const Field field :
         {Field::special, Field::wide, Field::whole, Field::records, Field::noise}) {
      for (const Codec codec : {Codec::quant, Codec::zfp}) {
        for (const Bound bound :
             {Bound{}, Bound{0.1}, Bound{1e-38}, Bound{0.1, 0.01}, Bound{.range = 1e-5}}) {
          all.push_back({{codec, element, bound}, make_field(field, element, 4096)});
        }
      }
    }
  }
  for (const Bound bound : {Bound{}, Bound{0.1}, Bound{.range = 1e-5}}) {
    all.push_back({{Codec::quant, Element::f64, bound}, make_records("ppdln", 10000)});
  }
  return all;
}

/// Does no floating arithmetic of its own.
std::vector<Data> results_of(const std::vector<Job>& all) {
  std::vector<Data> results;
  for (const auto& [encoding, chunk] : all) {
    Data frame(chunk.size() + frame_slack_bytes);
    frame.resize(encode(encoding, chunk, frame, shared_workspace()).frame_bytes);
    Data decoded(chunk.size());
    if (!decode(frame, decoded, shared_workspace())) decoded.clear();
    const Data verdict(looks_compressible(encoding.element, chunk, shared_workspace()) ? 1 : 0);
    results.insert(results.end(),
                   {frame, decoded, verdict, snapped(encoding.element, encoding.bound, chunk)});
  }
  return results;
}

void flush_subnormals() {
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
  __asm__ volatile("mrs x0, fpcr; orr x0, x0, 0x1000000; msr fpcr, x0" ::: "x0");
#endif
}

/// The settings and the flags.
auto state() {
#ifdef __x86_64__
  const unsigned vector_unit = _mm_getcsr();
#else
  const unsigned vector_unit = 0;
#endif
  return std::tuple{std::fegetround(), fegetexcept(), std::fetestexcept(FE_ALL_EXCEPT),
                    vector_unit};
}

TEST_CASE("The program's floating-point environment neither matters nor changes") {
  const int rounding = GENERATE(FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO);
  const bool hostile = GENERATE(false, true);
  const std::vector<Job> all = jobs();
  const std::vector<Data> expected = results_of(all);
  bool same_results = false;
  bool same_state = false;
  {
    const FloatEnvironment restored_afterwards;
    std::fesetround(rounding);
    if (hostile) {
      flush_subnormals();
      feenableexcept(FE_ALL_EXCEPT);
    } else {
      std::feraiseexcept(FE_DIVBYZERO);
    }
    const auto before = state();
    same_results = results_of(all) == expected;
    same_state = state() == before;
  }
  CHECK(same_results);
  CHECK(same_state);
}

}  // namespace
}  // namespace venturi::test
