// After the format byte: the size of the patches, the lossy frame, and the patches. These are the
// size of a word, and for each value the word, a count and that many runs.
#include "compress/patches.h"

namespace venturi {
namespace {

template <class Word>
void fill_run(ConstBytes word, Run run, Bytes chunk) {
  const auto value = load_as<Word>(word.data());
  for (std::size_t i = run.first(); i < run.end(); ++i) store_as(&chunk[i * sizeof(Word)], value);
}

}  // namespace

std::size_t add_patches(const Survey& survey, std::size_t word_bytes, std::size_t lossy_bytes,
                        Bytes frame) {
  if (lossy_bytes == 0) return 0;
  std::byte* const start = &frame[patched_header_bytes + lossy_bytes];
  Writer out(start);
  out.put(static_cast<std::uint8_t>(word_bytes));
  for (const Extreme* extreme : {&survey.lowest, &survey.highest}) {
    if (!extreme->is_rare()) continue;
    if (word_bytes == sizeof(float)) {
      out.put(static_cast<float>(extreme->value));
    } else {
      out.put(extreme->value);
    }
    out.put(static_cast<std::uint8_t>(extreme->count));
    out.append(std::as_bytes(std::span(extreme->runs).first(extreme->count)));
  }
  static_assert(1 + 2 * (sizeof(double) + 1 + sizeof(Extreme::runs)) <= UINT8_MAX);
  Writer header(frame.data());
  header.put(Format::patched);
  header.put(static_cast<std::uint8_t>(out.bytes_since(start)));
  const std::size_t bytes = out.bytes_since(frame.data());
  return bytes <= frame_limit(frame) ? bytes : 0;
}

ConstBytes take_patches(Reader& body) {
  const std::size_t bytes = body.get<std::uint8_t>();
  const ConstBytes rest = body.rest();
  if (bytes > rest.size()) return {};
  body = Reader(rest.first(rest.size() - bytes));
  return rest.last(bytes);
}

bool apply_patches(ConstBytes patches, Bytes chunk) {
  Reader in(patches);
  const std::size_t word_bytes = in.get<std::uint8_t>();
  if (word_bytes != sizeof(float) && word_bytes != sizeof(double)) return false;
  while (!in.rest().empty() && !in.failed()) {
    const ConstBytes word = in.take(word_bytes);
    for (unsigned left = in.get<std::uint8_t>(); left > 0; --left) {
      const auto run = in.get<Run>();
      if (in.failed() || run.end() > chunk.size() / word_bytes) return false;
      (word_bytes == sizeof(float) ? fill_run<std::uint32_t> : fill_run<std::uint64_t>)(word, run,
                                                                                        chunk);
    }
  }
  return !in.failed();
}

}  // namespace venturi
