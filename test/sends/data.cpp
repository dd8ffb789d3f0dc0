// Datatypes, values, and the messages that the policy takes.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "test/sends/support.h"

namespace venturi::test {
namespace {

Values wave(int count) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = 3 * std::sin(0.01 * i + 0.1);
  return values;
}

/// Rank 1 gets what arrives there, and rank 0 what it sent.
Values pass(Values values, MPI_Comm comm, int peer = 1 - rank()) {
  const int count = int(values.size());
  if (rank() == 0) {
    MPI_Send(values.data(), count, MPI_DOUBLE, peer, 0, comm);
  } else {
    values.assign(count, untouched);
    MPI_Recv(values.data(), count, MPI_DOUBLE, peer, 0, comm, MPI_STATUS_IGNORE);
  }
  return values;
}

}  // namespace

TEST_CASE("A strided receive outlives its type and its communicator", "[pair]") {
  Link link;
  if (rank() == 0) return send_frame(link, 0, large - 1);
  Values got(2 * large, untouched);
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(large, 1, 2, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(got.data(), 1, strided, 0, 0, link, &request);
  MPI_Type_free(&strided);
  MPI_Comm_free(&link.comm);
  MPI_Status status;
  MPI_Wait(&request, &status);
  Values expected(2 * large, untouched);
  for (int i = 0; const double value : pattern(large - 1)) expected[2 * i++] = value;
  int elements = 0;
  MPI_Get_elements(&status, MPI_DOUBLE, &elements);
  REQUIRE((got == expected && elements == large - 1));
}

TEST_CASE("A receiver may take a frame's message as MPI_PACKED", "[pair]") {
  Link link;
  if (rank() == 0) return send_frame(link);
  std::vector<char> packed(large * sizeof(double));
  Values got(large);
  MPI_Status status;
  MPI_Recv(packed.data(), int(packed.size()), MPI_PACKED, 0, 0, link, &status);
  int position = 0;
  MPI_Unpack(packed.data(), count_in(status, MPI_PACKED), &position, got.data(), large, MPI_DOUBLE,
             link);
  REQUIRE((got == pattern(large)));
}

TEST_CASE("A frame may end within a member of the receiver's records", "[pair]") {
  struct Record {
    char flag;
    double value;
    bool operator==(const Record&) const = default;
  };
  Link link;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(2, std::array{1, 1}.data(), std::array<MPI_Aint, 2>{0, 8}.data(),
                         std::array{MPI_CHAR, MPI_DOUBLE}.data(), &type);
  MPI_Type_commit(&type);
  for (const int count : {3, 500, 2000, large}) {
    std::vector<Record> sent(count);
    for (int i = 0; i < count; ++i) sent[i] = {char(i % 5), i % 37 + 0.5};
    if (rank() == 0) {
      MPI_Send(sent.data(), count, type, 1, 0, link);
      REQUIRE(link.sent_frames() == (count > 3));
      continue;
    }
    std::vector<Record> got(large);
    MPI_Status status;
    REQUIRE(MPI_Recv(got.data(), large, type, 0, 0, link, &status) == MPI_SUCCESS);
    sent.resize(large);
    REQUIRE((got == sent && count_in(status, type) == count));
  }
  MPI_Type_free(&type);
}

TEST_CASE("A frame survives any type of the receiver", "[pair]") {
  Link link("min_nodes = 1\ncodec = \"lz4\"\nmin_bytes = 0");
  constexpr int records = 2000;
  const auto pair_of = [](MPI_Datatype first, MPI_Datatype second, MPI_Aint offset) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, std::array{1, 1}.data(), std::array<MPI_Aint, 2>{0, offset}.data(),
                           std::array{first, second}.data(), &type);
    return type;
  };
  std::array types{pair_of(MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX, 16),
                   pair_of(MPI_FLOAT, MPI_C_FLOAT_COMPLEX, 8),
                   pair_of(MPI_INT, MPI_2INT, 8),
                   pair_of(MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX, 16),
                   pair_of(MPI_DOUBLE_INT, MPI_INT, 12),
                   pair_of(MPI_DOUBLE_INT, MPI_C_BOOL, 12),
                   MPI_Datatype()};
  MPI_Type_create_subarray(2, std::array{3, 2}.data(), std::array{3, 2}.data(),
                           std::array{0, 0}.data(), MPI_ORDER_C, MPI_LONG_DOUBLE, &types.back());
  for (MPI_Datatype& type : types) {
    MPI_Type_commit(&type);
    // Frames of several lengths, which end at different places in a record.
    for (const int distinct : {100, 400, 700}) {
      CAPTURE(&type - types.data(), distinct);
      int size = 0;
      MPI_Type_size(type, &size);
      std::vector<char> packed(std::size_t(size) * records);
      std::memcpy(packed.data(), noise(distinct).data(), distinct * sizeof(double));
      if (rank() == 0) {
        for (auto* const send : {MPI_Send, MPI_Ssend}) {
          send(packed.data(), int(packed.size()), MPI_PACKED, 1, 0, link);
        }
        CHECK(link.sent_frames());
        continue;
      }
      std::vector<char> framed(std::size_t{100} * records);
      std::vector<char> plain = framed;
      for (char* const into : {framed.data(), plain.data()}) {
        CHECK(MPI_Recv(into, records, type, 0, 0, link, MPI_STATUS_IGNORE) == MPI_SUCCESS);
      }
      CHECK((framed == plain));
    }
    MPI_Type_free(&type);
  }
}

TEST_CASE("A bound holds, and spares integers and special values", "[pair]") {
  Link link("min_nodes = 1\nrange_error = 1e-5");
  Values sent = wave(10 * large);
  const std::array exact{std::bit_cast<double>(std::int64_t{12345}), 0.0, 2.0,
                         std::numeric_limits<double>::quiet_NaN(), -HUGE_VAL};
  std::ranges::copy(exact, sent.begin() + 40);
  // It may lose its sign, which verify mode must allow.
  sent[20] = -0.0;
  const Values got = pass(sent, link);
  if (rank() == 0) REQUIRE(link.sent_frames());
  if (rank() == 0) return;
  double largest = 0;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (i - 40 < exact.size()) {
      REQUIRE(std::bit_cast<std::int64_t>(got[i]) == std::bit_cast<std::int64_t>(sent[i]));
    } else {
      largest = std::max(largest, std::abs(got[i] - sent[i]));
    }
  }
  REQUIRE((largest > 0 && largest <= 3e-5));
}

TEST_CASE("A message below 1 KiB has no bound", "[pair]") {
  Link link("min_nodes = 1\nmin_bytes = 0\nabs_error = 0.1");
  REQUIRE((pass(wave(127), link) == wave(127)));
  REQUIRE((pass(wave(128), link) == wave(128)) == (rank() == 0));
}

TEST_CASE("By default a rule takes sends from 16 KiB, and none within a node", "[pair]") {
  for (const bool single_nodes : {false, true}) {
    Link link(single_nodes ? "min_nodes = 1" : "");
    for (const int count : {2047, 2048}) {
      REQUIRE((pass(pattern(count), link) == pattern(count)));
      REQUIRE(link.sent_frames() == (rank() == 0 && single_nodes && count == 2048));
    }
  }
}

TEST_CASE("Data that did not shrink is soon tried again", "[pair]") {
  Link link;
  for (int i = 0; i < 4; ++i) REQUIRE((pass(noise(large), link) == noise(large)));
  REQUIRE(!link.sent_frames());
  for (int i = 0; i < 4; ++i) REQUIRE((pass(pattern(large), link) == pattern(large)));
  REQUIRE(link.sent_frames() == (rank() == 0));
}

TEST_CASE("Frames cross an inter-communicator", "[pair]") {
  Link link;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, link, 1 - rank(), 0, &inter);
  REQUIRE((pass(pattern(large), inter, 0) == pattern(large)));
  REQUIRE(link.sent_frames() == (rank() == 0));
  MPI_Comm_free(&inter);
}

// Ranks 0 and 2 share a node.
TEST_CASE("Only peers on other nodes get frames, whatever their rank here", "[nodes]") {
  Link link("");
  MPI_Comm shuffled = MPI_COMM_NULL;
  MPI_Comm_split(link, 0, std::array{0, 2, 1}.at(rank()), &shuffled);
  for (const int receiver : {1, 2}) {
    if (rank() != 0 && rank() != receiver) continue;
    REQUIRE((pass(pattern(large), shuffled, rank() == 0 ? 3 - receiver : 0) == pattern(large)));
    REQUIRE(link.sent_frames() == (rank() == 0 && receiver == 1));
  }
  MPI_Comm_free(&shuffled);
}

TEST_CASE("Where timing may choose, a send is tried, and keeps its bound either way", "[nodes]") {
  Link link("abs_error = 1e-3\nreproducible = false");
  if (rank() == 2) return;
  const Values sent = wave(large);
  for (int message = 0; message < 20; ++message) {
    const Values got = pass(sent, link);
    if (message == 0) REQUIRE(link.sent_frames() == (rank() == 0));
    REQUIRE(
        std::ranges::equal(got, sent, [](double a, double b) { return std::abs(a - b) <= 1e-3; }));
  }
}

TEST_CASE("Device memory is sent natively, and receives frames", "[device]") {
  Link link;
  void* const driver = dlopen(std::getenv("TEST_GPU_DRIVER"), RTLD_NOW);
  REQUIRE(driver != nullptr);
  Values device(large);
  reinterpret_cast<void (*)(void*, std::size_t)>(dlsym(driver, "set_device_memory"))(
      device.data(), large * sizeof(double));
  if (rank() == 0) {
    send_frame(link);
    MPI_Recv(device.data(), large, MPI_DOUBLE, 1, 0, link, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(device.data(), large, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE);
    MPI_Send(device.data(), large, MPI_DOUBLE, 0, 0, link);
  }
  REQUIRE((device == pattern(large) && !link.sent_frames()));
}

TEST_CASE("No frame goes to another job", "[spawn]") {
  rank();
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_get_parent(&other);
  const bool is_parent = other == MPI_COMM_NULL;
  Link link;
  Values values = is_parent ? pattern(large) : Values(large);
  if (is_parent) {
    std::array<char*, 2> arguments{const_cast<char*>("[spawn]"), nullptr};
    MPI_Comm_spawn(program_invocation_name, arguments.data(), 1, MPI_INFO_NULL, 0, link, &other,
                   MPI_ERRCODES_IGNORE);
    MPI_Send(values.data(), large, MPI_DOUBLE, 0, 0, other);
  } else {
    MPI_Recv(values.data(), large, MPI_DOUBLE, 0, 0, other, MPI_STATUS_IGNORE);
  }
  REQUIRE((values == pattern(large) && !link.sent_frames()));
  MPI_Comm_disconnect(&other);
}

}  // namespace venturi::test
