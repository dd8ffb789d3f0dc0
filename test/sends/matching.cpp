// Order, probes, statuses and errors.
#include <array>
#include <random>

#include "shim/sends/message_frame.h"
#include "test/sends/support.h"

namespace venturi::test {
namespace {

/// Bytes that have the length of a frame.
constexpr int lookalike = p2p::padded_frame_length(3000);

int raised;
void count_error(MPI_Comm*, int*, ...) { ++raised; }

void count_errors(MPI_Comm comm) {
  MPI_Errhandler counting = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &counting);
  MPI_Comm_set_errhandler(comm, counting);
  MPI_Errhandler_free(&counting);
}

enum Probe { blocking, polling, matched, matched_polling };

MPI_Status probe(int how, int source, int tag, MPI_Comm comm, MPI_Message& message) {
  MPI_Status status;
  if (how == blocking) MPI_Probe(source, tag, comm, &status);
  if (how == matched) MPI_Mprobe(source, tag, comm, &message, &status);
  for (int found = 0; found == 0 && (how == polling || how == matched_polling);) {
    if (how == polling) MPI_Iprobe(source, tag, comm, &found, &status);
    if (how == matched_polling) MPI_Improbe(source, tag, comm, &found, &message, &status);
  }
  return status;
}

}  // namespace

TEST_CASE("A wildcard receive gets the status, and keeps the bytes past the message", "[pair]") {
  Link link;
  for (const int count : {100, large, 100'003}) {
    if (rank() == 0) {
      send_frame(link, 5, count);
      continue;
    }
    Values got(count + 50, untouched);
    MPI_Status status;
    MPI_Recv(got.data(), count + 50, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, link, &status);
    Values expected = pattern(count, 5);
    expected.resize(count + 50, untouched);
    REQUIRE((got == expected));
    REQUIRE(count_in(status) == count);
    REQUIRE((status.MPI_SOURCE == 0 && status.MPI_TAG == 5));
  }
}

TEST_CASE("Any mix of probes and receives sees the messages in order, at their size", "[pair]") {
  using Text = std::vector<char>;
  struct Sent {
    int tag;
    Text values;
  };
  const auto text = [](const Values& values, std::size_t length = SIZE_MAX) {
    const auto* const first = reinterpret_cast<const char*>(values.data());
    return Text(first, first + std::min(length, values.size() * sizeof(double)));
  };
  Link link;
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    std::vector<Sent> queue(8);
    for (Sent& sent : queue) {
      const int seed = int(random() % 100);
      // The last two travel with one length whatever their size, so a probe must read them.
      const std::array kinds{
          text(pattern(large + seed, seed)), text(pattern(seed % 3, seed)),
          text(noise(lookalike), lookalike), text(noise(3000)),
          text(Values(1000 + seed)),         text(noise(100), p2p::shortest_frame)};
      sent = {int(random() % 3), kinds.at(&sent == queue.data() ? 0 : random() % kinds.size())};
    }
    std::mt19937 choice(random());
    if (rank() == 0) {
      std::vector<MPI_Request> requests;
      for (const auto& [tag, values] : queue) {
        MPI_Isend(values.data(), int(values.size()), MPI_CHAR, 1, tag, link,
                  &requests.emplace_back());
      }
      MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
      REQUIRE(link.sent_frames());
      MPI_Barrier(link);
      continue;
    }
    while (!queue.empty()) {
      const int tag = choice() % 3 == 0 ? MPI_ANY_TAG : queue[choice() % queue.size()].tag;
      const int source = choice() % 2 == 0 ? MPI_ANY_SOURCE : 0;
      const auto next = std::ranges::find_if(
          queue, [&](const Sent& sent) { return tag == MPI_ANY_TAG || tag == sent.tag; });
      const int count = int(next->values.size());
      const int how = int(choice() % 8);
      CAPTURE(round, how, tag, count);
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      if (how <= matched_polling) {
        status = probe(how, source, tag, link, message);
        REQUIRE((count_in(status, MPI_CHAR) == count && status.MPI_TAG == next->tag));
        if (how <= polling) continue;
#if MPI_VERSION >= 5
        message = MPI_Message_fromint(MPI_Message_toint(message));
#else
        message = MPI_Message_f2c(MPI_Message_c2f(message));
#endif
      }
      Text got(count + 1, '?');
      MPI_Request request = MPI_REQUEST_NULL;
      if (how == matched) MPI_Mrecv(got.data(), count, MPI_CHAR, &message, &status);
      if (how == matched_polling) MPI_Imrecv(got.data(), count, MPI_CHAR, &message, &request);
      if (how == 4) MPI_Recv(got.data(), count, MPI_CHAR, source, tag, link, &status);
      if (how == 5) MPI_Irecv(got.data(), count, MPI_CHAR, source, tag, link, &request);
      if (how == 6) {
        MPI_Recv_init(got.data(), count, MPI_CHAR, source, tag, link, &request);
        MPI_Start(&request);
      }
      if (how == 7) {
        MPI_Sendrecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, got.data(), count, MPI_CHAR, source,
                     tag, link, &status);
      }
      if (request != MPI_REQUEST_NULL) MPI_Wait(&request, &status);
      if (how == 6) MPI_Request_free(&request);
      REQUIRE((message == MPI_MESSAGE_NULL && request == MPI_REQUEST_NULL));
      REQUIRE((count_in(status, MPI_CHAR) == count && status.MPI_TAG == next->tag &&
               status.MPI_SOURCE == 0));
      next->values.push_back('?');
      REQUIRE((got == next->values));
      queue.erase(next);
    }
    MPI_Barrier(link);
  }
}

// Sparse exchanges poll until all synchronous sends are complete, and would lose such a message.
TEST_CASE("A probe receives nothing, and so completes no send", "[pair]") {
  Link link;
  // Its frame is too long for MPI to send at once.
  Values shrinking = noise(10 * large);
  shrinking.resize(20 * large);
  for (const Probe how : {blocking, polling}) {
    for (const bool synchronous : {false, true}) {
      const int length = synchronous ? lookalike : int(shrinking.size() * sizeof(double));
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Message message = MPI_MESSAGE_NULL;
      if (rank() == 0) {
        (synchronous ? MPI_Issend : MPI_Isend)(shrinking.data(), length / (synchronous ? 1 : 8),
                                               synchronous ? MPI_BYTE : MPI_DOUBLE, 1, 0, link,
                                               &request);
        CHECK(link.sent_frames() == !synchronous);
      } else {
        CHECK(count_in(probe(how, 0, 0, link, message), MPI_BYTE) == length);
      }
      MPI_Barrier(link);
      int done = 0;
      if (rank() == 0) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      CHECK(done == 0);
      MPI_Barrier(link);
      Values got(shrinking.size());
      if (rank() == 1) MPI_Recv(got.data(), length, MPI_BYTE, 0, 0, link, MPI_STATUS_IGNORE);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
}

TEST_CASE("A buffer that holds the frame but not the message gives MPI_ERR_TRUNCATE", "[pair]") {
  Link link;
  count_errors(link);
  for (int how = 0; how < 4; ++how) {
    if (rank() == 0) {
      send_frame(link);
      continue;
    }
    CAPTURE(how);
    raised = 0;
    Values got(large, untouched);
    std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    std::array<MPI_Status, 2> statuses{};
    statuses[0].MPI_ERROR = MPI_ERR_OTHER;
    int error = MPI_SUCCESS;
    if (how == 1) MPI_Probe(0, 0, link, MPI_STATUS_IGNORE);
    if (how <= 1) error = MPI_Recv(got.data(), large - 1, MPI_DOUBLE, 0, 0, link, &statuses[1]);
    if (how >= 2) MPI_Irecv(got.data(), large - 1, MPI_DOUBLE, 0, 0, link, &requests[1]);
    if (how == 2) error = MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    if (how == 3) {
      REQUIRE(class_of(MPI_Waitall(2, requests.data(), statuses.data())) == MPI_ERR_IN_STATUS);
      REQUIRE(statuses[0].MPI_ERROR == MPI_SUCCESS);
      error = statuses[1].MPI_ERROR;
    }
    REQUIRE((class_of(error) == MPI_ERR_TRUNCATE && raised == 1 && got.back() == untouched));
  }
}

// With threads it ends in MPI_Testsome, whose errors MPICH 4.0 raises on MPI_COMM_WORLD.
TEST_CASE("A blocking call raises a truncation on its own communicator", "[pair][unthreaded]") {
  Link link;
  count_errors(link);
  for (const int count : {10, 30, large - 1}) {
    if (rank() == 0) {
      for (int message = 0; message < 3; ++message) send_frame(link);
      continue;
    }
    CAPTURE(count);
    raised = 0;
    // Open MPI 4.1 writes past a buffer that is too small.
    Values got(large);
    const std::array errors{MPI_Recv(got.data(), count, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE),
                            MPI_Sendrecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, got.data(), count,
                                         MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE),
                            MPI_Sendrecv_replace(got.data(), count, MPI_DOUBLE, MPI_PROC_NULL, 0, 0,
                                                 0, link, MPI_STATUS_IGNORE)};
    for (const int error : errors) {
      // Newer MPICHs return success once the program's handler has run.
      if (MPI_VERSION < 5 || error != MPI_SUCCESS) CHECK(class_of(error) == MPI_ERR_TRUNCATE);
    }
    CHECK(raised >= std::ssize(errors));
  }
}

TEST_CASE("Invalid arguments give the native errors", "[pair]") {
  Link link;
  Values values = pattern(large);
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(large, MPI_DOUBLE, &uncommitted);
  REQUIRE(class_of(MPI_Send(values.data(), large, MPI_DOUBLE, 9, 0, link)) == MPI_ERR_RANK);
  REQUIRE(class_of(MPI_Send(values.data(), large, MPI_DOUBLE, 0, -5, link)) == MPI_ERR_TAG);
  REQUIRE(class_of(MPI_Send(nullptr, large, MPI_DOUBLE, 0, 0, link)) == MPI_ERR_BUFFER);
  REQUIRE(class_of(MPI_Send(values.data(), 1, uncommitted, 0, 0, link)) == MPI_ERR_TYPE);
  REQUIRE(class_of(MPI_Recv(values.data(), -1, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE)) ==
          MPI_ERR_COUNT);
  REQUIRE(class_of(MPI_Sendrecv_replace(values.data(), large, MPI_DOUBLE, 9, 0, 0, 0, link,
                                        MPI_STATUS_IGNORE)) == MPI_ERR_RANK);
  MPI_Type_free(&uncommitted);
}

TEST_CASE("The bytes of a frame are plain data when the program sends them", "[pair]") {
  Link link;
  std::vector<char> frame(large * sizeof(double));
  if (rank() == 0) send_frame(link);
  if (rank() == 1) REQUIRE(p2p::is_frame_length(receive_raw(frame, 0, 0, link)));
  int length = int(frame.size());
  MPI_Bcast(&length, 1, MPI_INT, 1, link);
  frame.resize(length);
  MPI_Bcast(frame.data(), length, MPI_BYTE, 1, link);
  // From another rank, with another tag, and with more behind it. Ssend leaves them as they are.
  for (const auto& [sender, tag, more] : {std::array{1, 0, 0}, {0, 1, 0}, {0, 0, 256}}) {
    frame.resize(length + more);
    std::vector<char> got(large * sizeof(double));
    if (rank() == sender) {
      MPI_Ssend(frame.data(), length + more, MPI_BYTE, 1 - sender, tag, link);
      continue;
    }
    MPI_Status status;
    MPI_Recv(got.data(), int(got.size()), MPI_BYTE, sender, tag, link, &status);
    got.resize(count_in(status, MPI_BYTE));
    REQUIRE((got == frame));
  }
}

TEST_CASE("Synchronous, buffered and ready sends stay native", "[pair]") {
  Link link;
  Values values = rank() == 0 ? pattern(large) : Values(large);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank() == 0) {
    int done = 1;
    MPI_Issend(values.data(), large, MPI_DOUBLE, 1, 0, link, &request);
    MPI_Barrier(link);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    REQUIRE(done == 0);
    std::vector<char> room(large * sizeof(double) + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(room.data(), int(room.size()));
    MPI_Bsend(values.data(), large, MPI_DOUBLE, 1, 0, link);
    MPI_Barrier(link);
    MPI_Rsend(values.data(), large, MPI_DOUBLE, 1, 1, link);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    void* detached = nullptr;
    MPI_Buffer_detach(static_cast<void*>(&detached), &done);
    REQUIRE(!link.sent_frames());
    return;
  }
  MPI_Probe(0, 0, link, MPI_STATUS_IGNORE);
  MPI_Irecv(values.data(), large, MPI_DOUBLE, 0, 1, link, &request);
  MPI_Barrier(link);
  MPI_Barrier(link);
  for (int message = 0; message < 2; ++message) {
    std::vector<char> raw(large * sizeof(double));
    REQUIRE(receive_raw(raw, 0, 0, link) == large * sizeof(double));
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  REQUIRE((values == pattern(large)));
}

}  // namespace venturi::test
