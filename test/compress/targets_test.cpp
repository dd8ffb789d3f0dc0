#include "compress/targets.h"

#include <hwy/targets.h>

#include <cmath>

#include "compress/columns.h"
#include "compress/frame.h"
#include "compress/packed.h"
#include "compress/shuffle.h"
#include "compress/workspace.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

/// FNV-1a.
struct Checksum {
  std::uint64_t value = 0xCBF29CE484222325;

  void add(ConstBytes bytes) {
    for (const std::byte byte : bytes) {
      value = (value ^ std::to_integer<unsigned>(byte)) * 0x100000001B3;
    }
  }
};

struct Checksums {
  Checksum frames;
  Checksum values;

  /// Not through `encode`, whose choice may rest on how well this version of lz4 does.
  void add_packed(const Packing& packing, const Data& chunk) {
    Workspace::Memory& memory = shared_workspace().memory();
    Data frame(2 * chunk.size() + frame_slack_bytes);
    frame.resize(encode_packed(packing, chunk, frame, memory));
    REQUIRE_FALSE(frame.empty());
    Data decoded(chunk.size());
    REQUIRE(decode_packed(Reader(ConstBytes(frame).subspan(1)), decoded, memory));
    if (packing.exact) REQUIRE(decoded == chunk);
    frames.add(frame);
    values.add(decoded);
  }

  void add_survey(const Survey& survey) {
    for (const Extreme& extreme : {survey.lowest, survey.highest}) {
      values.add(std::as_bytes(std::span(&extreme, 1)));
    }
    values.add(bytes_of<double>({survey.scale, double(survey.may_hold_whole_numbers)}));
  }

  void add_noted(Element element, Packing packing, const Data& chunk) {
    packing.tolerance.floor = -HUGE_VAL;
    packing.tolerance.ceiling = HUGE_VAL;
    packing.notes_intervals = true;
    add_packed(packing, chunk);
    add_survey(survey_from_tiles(element, chunk, shared_workspace().memory().intervals));
  }

  void add_all(Element element, const Data& chunk) {
    for (const Bound bound : {Bound{0.01}, Bound{1e-9}, Bound{0, 1e-3}, Bound{0.01, 1e-3},
                              Bound{.range = 1e-7}, Bound{.range = 1e-3}, Bound{0, 1e-3, 1e-5}}) {
      const Data on_grid = snapped(element, bound, chunk);
      values.add(on_grid);
      const Encoding encoding{.element = element, .bound = bound};
      const Survey survey = survey_for(encoding, chunk);
      add_survey(survey);
      const auto grid = bounded_packing(element, tolerance_of(encoding, survey));
      if (!grid) continue;
      Packing packing = *grid;
      packing.sign_last = bound.absolute == 0;
      add_packed(packing, chunk);
      if (bound.range == 0) add_noted(element, packing, chunk);
      packing.exact = true;
      add_packed(packing, on_grid);
    }
    Packing verbatim = bounded_packing(element, {.absolute = 1}).value();
    verbatim.mapping = Mapping::verbatim;
    verbatim.exact = true;
    add_packed(verbatim, chunk);
    verbatim.sign_last = true;
    verbatim.fill = 0;
    add_packed(verbatim, chunk);
    verbatim.dropped_bits = 2;
    add_packed(verbatim, chunk);
  }

  void add_columns(Element element, Bound bound, std::string_view layout) {
    const Data chunk = make_records(layout, 9001);
    const Encoding encoding{.element = element, .bound = bound};
    const Tolerance tolerance = tolerance_of(encoding, survey_for(encoding, chunk));
    const auto grid = bounded_packing(element, tolerance);
    const auto records = grid ? find_records(*grid, chunk) : find_records(element, chunk);
    REQUIRE(records);
    values.add(bytes_of<double>({records->share}));
    Data frame(chunk.size() + frame_slack_bytes);
    frame.resize(
        encode_columns(encoding, tolerance, {*records}, chunk, frame, shared_workspace().memory()));
    REQUIRE_FALSE(frame.empty());
    frames.add(frame);
  }

  void add_shuffles(const Data& chunk) {
    for (const std::size_t word_bytes : {2, 4, 8}) {
      Data moved(chunk.size());
      shuffle(word_bytes, chunk, moved);
      frames.add(moved);
      unshuffle(word_bytes, chunk, moved);
      values.add(moved);
    }
  }
};

// A change of either checksum is a change of format: ranks of the two versions cannot work
// together.
TEST_CASE("Every instruction set gives the same frames and the same values") {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    CAPTURE(hwy::TargetName(target));
    CHECK(instruction_set() == hwy::TargetName(target));
    Checksums sums;
    for (const Element element : floating_elements) {
      for (const Field field : all_fields) sums.add_all(element, make_field(field, element, 17003));
    }
    for (const char* layout : {"bfwi", "dddi"}) sums.add_columns(Element::bytes, {}, layout);
    sums.add_columns(Element::int16, {}, "hhh");
    for (const Bound bound : {Bound{}, Bound{1e-3}, Bound{0, 1e-4}, Bound{.range = 1e-6}}) {
      sums.add_columns(Element::f32, bound, "wwfi");
      sums.add_columns(Element::f64, bound, "ppdn");
    }
    sums.add_shuffles(make_field(Field::noise, Element::bytes, 1001));
    CHECK(sums.frames.value == 0x07B365963B9E0609);
    CHECK(sums.values.value == 0x282390E32576F3BF);
  }
  hwy::SetSupportedTargetsForTest(0);
#ifndef HWY_COMPILE_ONLY_STATIC
  CHECK((targets.back() & (HWY_SCALAR | HWY_EMU128)) != 0);
#endif
}

}  // namespace
}  // namespace venturi::test
