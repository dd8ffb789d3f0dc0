// User buffers against MPI's own packing, and what decoding a datatype costs.
#include "shim/datatype/user_buffer.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include <atomic>
#include <barrier>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include "shim/datatype/pack.h"
#include "shim/datatype/predefined.h"
#include "test/catch.h"
#include "test/datatype/random_type.h"

namespace {
std::atomic<int> decodings;
}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
extern "C" int PMPI_Type_get_contents(MPI_Datatype type, int most_integers, int most_addresses,
                                      int most_types, int* integers, MPI_Aint* addresses,
                                      MPI_Datatype* types) {
  static const auto next = reinterpret_cast<decltype(&PMPI_Type_get_contents)>(
      dlsym(RTLD_NEXT, "PMPI_Type_get_contents"));
  ++decodings;
  return next(type, most_integers, most_addresses, most_types, integers, addresses, types);
}

namespace venturi::test {
namespace {

using Block = UserBuffer::Block;
using Memory = std::vector<std::byte>;

Memory noise(std::size_t bytes, std::uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> words(bytes / 8 + 1);
  std::generate(words.begin(), words.end(), random);
  Memory memory(bytes);
  std::memcpy(memory.data(), words.data(), bytes);
  return memory;
}

bool same(ConstBytes a, ConstBytes b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

UserBuffer buffer_of(const void* base, const std::vector<Block>& blocks) { return {base, blocks}; }

Memory read_all(const UserBuffer& buffer) {
  Memory packed(buffer.size());
  buffer.read(0, packed);
  return packed;
}

Memory native_pack(const std::byte* base, int count, MPI_Datatype type) {
  int size = 0;
  MPI_Type_size(type, &size);
  Memory packed(std::size_t(size) * count);
  int position = 0;
  MPI_Pack(base, count, type, packed.data(), int(packed.size()), &position, MPI_COMM_SELF);
  return packed;
}

TEST_CASE("Any range of a nested type moves as MPI packs it") {
  int direct_ranges = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    RandomTypes random(seed);
    MPI_Datatype type = committed(random.make(random.between(1, 5), 600));
    const int count = random.between(1, Reach(type).bytes < 1000 ? 80 : 3);
    Memory memory = noise(count * type_extent(type), seed);
    const MPI_Aint offset = -Reach(type).lower;
    const UserBuffer buffer = buffer_of(memory.data(), {{offset, count, type}});
    const Memory expected = native_pack(memory.data() + offset, count, type);
    REQUIRE(buffer.size() == expected.size());
    REQUIRE(same(read_all(buffer), expected));

    const Memory incoming = noise(expected.size(), seed + 1);
    Memory unpacked = memory;
    int position = 0;
    MPI_Unpack(incoming.data(), int(incoming.size()), &position, unpacked.data() + offset, count,
               type, MPI_COMM_SELF);
    for (std::size_t start = 0; start < expected.size();) {
      const int most = random.between(0, 1) == 0 ? 20 : int(expected.size() / 4) + 1;
      Memory part(std::min<std::size_t>(random.between(1, most), expected.size() - start));
      buffer.read(start, part);
      REQUIRE(same(part, ConstBytes(expected).subspan(start, part.size())));
      if (const std::byte* direct = buffer.direct(start, part.size())) {
        REQUIRE(same(part, {direct, part.size()}));
        ++direct_ranges;
      }
      buffer.write(start, ConstBytes(incoming).subspan(start, part.size()));
      start += part.size();
    }
    REQUIRE(same(memory, unpacked));
  }
  REQUIRE(direct_ranges > 100);
}

TEST_CASE("Each block has its own type, and an empty one may have any") {
  Types types;
  const Memory memory = noise(1000);
  MPI_Datatype column = committed(types.make(MPI_Type_vector, 4, 1, 3, MPI_C_DOUBLE_COMPLEX));
  const UserBuffer buffer = buffer_of(
      memory.data(),
      {{800, 3, MPI_DOUBLE}, {0, 0, MPI_DATATYPE_NULL}, {16, 2, column}, {0, 0, MPI_INT}});
  Memory expected = native_pack(&memory[800], 3, MPI_DOUBLE);
  for (const std::byte byte : native_pack(&memory[16], 2, column)) expected.push_back(byte);
  REQUIRE(same(read_all(buffer), expected));
  REQUIRE(buffer.element() == Element::f64);
  REQUIRE(!buffer.calls_mpi());
  REQUIRE(buffer_of(memory.data(), {{0, 1, column}}).element() == Element::c64);
  REQUIRE(buffer_of(memory.data(), {{0, 1, column}, {800, 1, MPI_FLOAT}}).element() ==
          Element::bytes);
  REQUIRE(buffer_of(memory.data(), {{8, 2, MPI_DOUBLE}, {24, 2, MPI_INT}}).direct(0, 24) ==
          &memory[8]);
}

TEST_CASE("Blocks that interleave do not overlap") {
  Types types;
  const Memory memory(1000);
  const auto overlap = [&](const std::vector<Block>& blocks) {
    return buffer_of(memory.data(), blocks).overlaps_itself();
  };
  const auto tile = [&](int column) {
    return types.make(MPI_Type_create_subarray, 2, std::array{4, 4}.data(), std::array{4, 2}.data(),
                      std::array{0, column}.data(), MPI_ORDER_C, MPI_DOUBLE);
  };
  MPI_Datatype left = tile(0);
  REQUIRE(!overlap({{0, 1, left}, {0, 1, tile(2)}}));
  REQUIRE(!overlap({{0, 1, left}, {16, 1, left}}));
  REQUIRE(overlap({{128, 1, left}, {0, 2, left}}));
  REQUIRE(!overlap({{16, 2, MPI_INT}, {0, 2, MPI_DOUBLE}}));
  REQUIRE(overlap({{12, 2, MPI_INT}, {0, 2, MPI_DOUBLE}}));
}

TEST_CASE("An invalid type has no size, and raises no fatal error") {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  Types types;
  REQUIRE(type_size(MPI_SHORT_INT, comm) == sizeof(short) + sizeof(int));
  REQUIRE(type_size(committed(types.make(MPI_Type_vector, 3, 2, 5, MPI_DOUBLE)), comm) == 48U);
  REQUIRE(!type_size(MPI_DATATYPE_NULL, comm));
  REQUIRE(!type_size(MPI_Datatype{}, comm));
  MPI_Comm_free(&comm);
}

TEST_CASE("A type is decoded once, and its buffer outlives it") {
  const Memory memory = noise(1000);
  for (const int stride : {2, 3, 4}) {
    UserBuffer buffer;
    Memory expected;
    {
      Types types;
      MPI_Datatype type = committed(types.make(MPI_Type_vector, 5, 1, stride, MPI_DOUBLE));
      expected = native_pack(memory.data(), 2, type);
      decodings = 0;
      for (int call = 0; call < 3; ++call) buffer = buffer_of(memory.data(), {{0, 2, type}});
      REQUIRE(decodings == 1);
    }
    REQUIRE(same(read_all(buffer), expected));
  }
}

TEST_CASE("Threads meet a new type at the same time") {
  constexpr int threads = 3;
  const Memory memory = noise(4000);
  Types types;
  std::vector<std::pair<MPI_Datatype, Memory>> cases;
  for (int count = 1; count < 100; ++count) {
    MPI_Datatype type = committed(types.make(MPI_Type_vector, count, 1, 3, MPI_DOUBLE));
    cases.emplace_back(type, native_pack(memory.data(), 1, type));
  }
  std::barrier start(threads);
  std::atomic<std::size_t> right = 0;
  const auto work = [&] {
    for (const auto& [type, expected] : cases) {
      start.arrive_and_wait();
      if (same(read_all(buffer_of(memory.data(), {{0, 1, type}})), expected)) ++right;
    }
  };
  std::vector<std::thread> all(threads);
  for (std::thread& thread : all) thread = std::thread(work);
  for (std::thread& thread : all) thread.join();
  REQUIRE(right == threads * cases.size());
}

TEST_CASE("While Level Zero is loaded, only the device copy touches a buffer") {
  Types types;
  MPI_Datatype type = committed(types.make(MPI_Type_vector, 5, 2, 3, MPI_DOUBLE));
  // The buffer's own memory holds zeros, and the device copy finds the values in `device`.
  const Memory addresses(1000);
  Memory device = noise(addresses.size());
  const std::array blocks{Block{0, 2, type}};
  const auto on_device = [&](const std::byte* address) {
    return &device.at(address - addresses.data());
  };
  const char* library = std::getenv("TEST_LEVEL_ZERO");
  REQUIRE(library != nullptr);
  void* loader = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(loader != nullptr);

  const UserBuffer source(addresses.data(), blocks, [&](ConstBytes from, Bytes to) {
    std::memcpy(to.data(), on_device(from.data()), to.size());
  });
  REQUIRE(source.on_device());
  REQUIRE(source.calls_mpi());
  REQUIRE(source.direct(0, 8) == nullptr);
  Memory room;
  REQUIRE(source.sample(room).empty());
  REQUIRE(same(read_all(source), native_pack(device.data(), 2, type)));

  const UserBuffer target(addresses.data(), blocks, [&](ConstBytes from, Bytes to) {
    std::memcpy(on_device(to.data()), from.data(), to.size());
  });
  const Memory incoming = noise(target.size(), 2);
  target.write(0, incoming);
  REQUIRE(same(native_pack(device.data(), 2, type), incoming));
  REQUIRE(same(addresses, Memory(addresses.size())));

  dlclose(loader);
  REQUIRE(!UserBuffer(addresses.data(), blocks).on_device());
}

void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes,
                                    std::max<std::size_t>(64 << 10, PTHREAD_STACK_MIN)) == 0);
  pthread_t thread{};
  const auto call = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, call, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_CASE("A struct nested 2000 deep needs little stack") {
  constexpr int depth = 2000;
  const bool inner_first = GENERATE(true, false);
  const Memory memory = noise(16 * (depth + 1));
  Memory expected;
  for (int i = 0; i <= depth; ++i) {
    const auto value = memory.begin() + 16 * (inner_first ? i : depth - i);
    expected.insert(expected.end(), value, value + 8);
  }
  UserBuffer buffer;
  {
    Types types;
    MPI_Datatype type = MPI_DOUBLE;
    for (int i = 1; i <= depth; ++i) {
      type = inner_first ? types.pair(type, 0, MPI_DOUBLE, 16 * i)
                         : types.pair(MPI_DOUBLE, 16 * i, type, 0);
    }
    on_small_stack([&] { buffer = buffer_of(memory.data(), {{0, 1, type}}); });
  }
  REQUIRE(buffer.element() == Element::f64);
  Memory packed;
  on_small_stack([&] {
    packed = read_all(buffer);
    buffer = {};
  });
  REQUIRE(same(packed, expected));
}

TEST_CASE("A map of any depth is copied and destroyed on a small stack") {
  constexpr std::int64_t depth = 100'000;
  TypeLayout layout{.bytes = 1};
  for (std::int64_t i = 1; i <= depth; ++i) {
    TypeMap map;
    map.append(0, 1, 0, layout);
    map.append(2 * i, 1, 0, {.bytes = 1});
    layout = std::move(map).share();
  }
  const Memory memory = noise(2 * depth + 1);
  Memory expected;
  for (std::size_t i = 0; i < memory.size(); i += 2) expected.push_back(memory[i]);
  Memory packed(layout.bytes);
  on_small_stack([&] {
    pack(*layout.map, reinterpret_cast<std::uintptr_t>(memory.data()), 0, packed);
    layout = {};
  });
  REQUIRE(same(packed, expected));
}

std::int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return std::int64_t(heap.uordblks + heap.hblkhd);
}

std::int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  REQUIRE(kibibytes > 0);
  return kibibytes * 1024;
}

TEST_CASE("A long indexed type costs what its displacements do, until it is freed", "[memory]") {
  constexpr int count = 4'000'000;
  constexpr std::int64_t limit = count * sizeof(int) * 9 / 8;
  std::vector<int> displacements(count);
  std::mt19937 random(count);
  for (int i = 0; i < count; ++i) displacements[i] = 3 * i + int(random() % 2);
  const Memory memory = noise(3 * count * sizeof(short));
  Memory packed(count * sizeof(short));
  const std::int64_t heap_without_type = heap_bytes();
  {
    Types types;
    MPI_Datatype type =
        types.make(MPI_Type_create_indexed_block, count, 1, displacements.data(), MPI_SHORT);
    malloc_trim(0);
    // Resets the peak to what is resident.
    std::ofstream("/proc/self/clear_refs") << 5;
    const std::int64_t peak_before = peak_resident_bytes();
    const std::int64_t heap_before = heap_bytes();
    buffer_of(memory.data(), {{0, 1, type}}).read(0, packed);
    REQUIRE(peak_resident_bytes() - peak_before < limit);
    REQUIRE(heap_bytes() - heap_before < limit);
  }
  REQUIRE(heap_bytes() - heap_without_type < limit / 8);
  int wrong = 0;
  for (std::size_t i = 0; i < count; ++i) {
    wrong += std::memcmp(&packed[2 * i], &memory[2 * displacements[i]], 2) != 0 ? 1 : 0;
  }
  REQUIRE(wrong == 0);
}

TEST_CASE("A type that is used twice at each level is kept once", "[memory]") {
  constexpr int depth = 14;
  Types types;
  MPI_Datatype type = MPI_CHAR;
  for (int i = 0; i < depth; ++i) type = types.pair(type, 0, type, type_extent(type) + i + 1);
  const Memory memory = noise(type_extent(type));
  const std::int64_t before = heap_bytes();
  const UserBuffer buffer = buffer_of(memory.data(), {{0, 1, type}});
  REQUIRE(heap_bytes() - before < 64 << 10);
  REQUIRE(same(read_all(buffer), native_pack(memory.data(), 1, committed(type))));
}

}  // namespace
}  // namespace venturi::test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  const int failures = run_catch(argc, argv);
  MPI_Finalize();
  return failures == 0 ? 0 : 1;
}
