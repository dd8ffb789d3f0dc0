// The ways to complete a request.
#include <array>
#include <atomic>
#include <thread>

#include "test/sends/support.h"

namespace venturi::test {
namespace {

/// Completes the second of two requests, the first of which is null.
using Complete = std::function<void(MPI_Request* requests, MPI_Status* statuses)>;

MPI_Status* single(MPI_Status* statuses) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
}

void second_to_first(MPI_Status* statuses) {
  if (statuses != MPI_STATUSES_IGNORE) statuses[0] = statuses[1];
}

std::vector<Complete> ways_to_complete() {
  static int index;
  return {
      [](auto* r, auto* s) { MPI_Wait(&r[1], single(s)); },
      [](auto* r, auto* s) { MPI_Waitany(2, r, &index, single(s)); },
      [](auto* r, auto* s) { MPI_Waitall(2, r, s), second_to_first(s); },
      [](auto* r, auto* s) { MPI_Waitsome(2, r, std::array<int, 1>().data(), &index, s); },
      [](auto* r, auto* s) {
        for (int done = 0; done == 0;) MPI_Test(&r[1], &done, single(s));
      },
      [](auto* r, auto* s) {
        for (int done = 0; done == 0;) MPI_Testany(2, r, &index, &done, single(s));
      },
      [](auto* r, auto* s) {
        for (int done = 0; done == 0;) MPI_Testall(2, r, &done, s);
        second_to_first(s);
      },
      [](auto* r, auto* s) {
        for (int done = 0; done == 0;) MPI_Testsome(2, r, &done, &index, s);
      },
  };
}

}  // namespace

TEST_CASE("Every form of Wait and Test delivers, also for persistent requests", "[pair]") {
  Link link;
  Values values(large);
  MPI_Request persistent = MPI_REQUEST_NULL;
  if (rank() == 0) MPI_Send_init(values.data(), large, MPI_DOUBLE, 1, 0, link, &persistent);
  if (rank() == 1) MPI_Recv_init(values.data(), large, MPI_DOUBLE, 0, 0, link, &persistent);
  int seed = 0;
  for (const Complete& complete : ways_to_complete()) {
    for (int variant = 0; variant < 8; ++variant) {
      const bool is_persistent = (variant & 1) != 0;
      const bool ignores_status = (variant & 2) != 0;
      CAPTURE(++seed);
      const Values sent = pattern(large, seed);
      if (rank() == 0) std::ranges::copy(sent, values.begin());
      if (rank() == 1 && (variant & 4) != 0) MPI_Probe(0, 0, link, MPI_STATUS_IGNORE);
      std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, persistent};
      if (is_persistent) {
        MPI_Startall(1, &requests[1]);
      } else if (rank() == 0) {
        MPI_Isend(values.data(), large, MPI_DOUBLE, 1, 0, link, &requests[1]);
      } else {
        MPI_Irecv(values.data(), large, MPI_DOUBLE, 0, 0, link, &requests[1]);
      }
      std::array<MPI_Status, 2> statuses{};
      complete(requests.data(), ignores_status ? MPI_STATUSES_IGNORE : statuses.data());
      REQUIRE(requests[1] == (is_persistent ? persistent : MPI_REQUEST_NULL));
      REQUIRE((values == sent));
      REQUIRE(link.sent_frames() == (rank() == 0));
      if (rank() == 1 && !ignores_status) REQUIRE(count_in(statuses[0]) == large);
    }
  }
  MPI_Status inactive;
  MPI_Wait(&persistent, &inactive);
  REQUIRE(count_in(inactive) == 0);
  MPI_Request_free(&persistent);
}

TEST_CASE("Request_get_status delivers, and the message is decoded once", "[pair]") {
  Link link;
  if (rank() == 0) return send_frame(link);
  Values got(large);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  MPI_Irecv(got.data(), large, MPI_DOUBLE, 0, 0, link, &request);
  for (int done = 0; done == 0;) MPI_Request_get_status(request, &done, &status);
  REQUIRE((got == pattern(large) && count_in(status) == large));
  got.assign(large, untouched);
  MPI_Wait(&request, &status);
  REQUIRE((got == Values(large, untouched) && count_in(status) == large));
}

TEST_CASE("Freed requests still deliver", "[pair]") {
  Link link;
  for (const bool persistent : {false, true}) {
    Values values = rank() == 0 ? pattern(10 * large) : Values(10 * large);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank() == 0) {
      (persistent ? MPI_Send_init : MPI_Isend)(values.data(), 10 * large, MPI_DOUBLE, 1, 0, link,
                                               &request);
    } else {
      (persistent ? MPI_Recv_init : MPI_Irecv)(values.data(), 10 * large, MPI_DOUBLE, 0, 0, link,
                                               &request);
    }
    if (persistent) MPI_Start(&request);
    MPI_Request_free(&request);
    REQUIRE((request == MPI_REQUEST_NULL && link.sent_frames() == (rank() == 0)));
    // Natively too, nothing but its data shows that a freed receive is over.
    for (int arrived = 0; arrived == 0;) {
      if (persistent) MPI_Barrier(link);
      arrived = values.back() != 0 ? 1 : 0;
      MPI_Bcast(&arrived, 1, MPI_INT, 1, link);
    }
    REQUIRE((values == pattern(10 * large)));
  }
}

TEST_CASE("A cancelled receive leaves its buffer alone", "[pair]") {
  Link link;
  Values got(large, untouched);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  MPI_Irecv(got.data(), large, MPI_DOUBLE, MPI_ANY_SOURCE, 0, link, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  REQUIRE((cancelled != 0 && got == Values(large, untouched)));
}

TEST_CASE("A receive that a probe has seen can no longer be cancelled", "[pair]") {
  Link link;
  for (const bool persistent : {false, true}) {
    if (rank() == 0) {
      send_frame(link);
      continue;
    }
    Values got(large);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Probe(0, 0, link, &status);
    (persistent ? MPI_Recv_init : MPI_Irecv)(got.data(), large, MPI_DOUBLE, 0, 0, link, &request);
    if (persistent) MPI_Start(&request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    if (persistent) MPI_Request_free(&request);
    int cancelled = 1;
    MPI_Test_cancelled(&status, &cancelled);
    REQUIRE((cancelled == 0 && got == pattern(large)));
  }
}

#if MPI_VERSION >= 4
TEST_CASE("A partitioned transfer stays native beside a frame", "[pair]") {
  Link link;
  Values parts = rank() == 0 ? pattern(large, 1) : Values(large);
  Values whole = rank() == 0 ? pattern(large, 2) : Values(large);
  std::array<MPI_Request, 2> requests{};
  if (rank() == 0) {
    MPI_Psend_init(parts.data(), 1, large, MPI_DOUBLE, 1, 0, link, MPI_INFO_NULL, requests.data());
    MPI_Send_init(whole.data(), large, MPI_DOUBLE, 1, 0, link, &requests[1]);
  } else {
    MPI_Precv_init(parts.data(), 1, large, MPI_DOUBLE, 0, 0, link, MPI_INFO_NULL, requests.data());
    MPI_Recv_init(whole.data(), large, MPI_DOUBLE, 0, 0, link, &requests[1]);
  }
  MPI_Startall(2, requests.data());
  if (rank() == 0) MPI_Pready(0, requests[0]);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  REQUIRE((parts == pattern(large, 1) && whole == pattern(large, 2)));
  REQUIRE(link.sent_frames() == (rank() == 0));
}
#endif

TEST_CASE("Both ranks exchange at once, with or without a frame", "[pair]") {
  Link link;
  const int peer = 1 - rank();
  const auto data_of = [](int sender) { return sender == 0 ? pattern(large) : noise(large); };
  const Values own = data_of(rank());
  Values got;
  MPI_Status status;
  const auto check = [&] {
    REQUIRE((got == data_of(peer) && count_in(status) == large && status.MPI_SOURCE == peer));
    REQUIRE(link.sent_frames() == (rank() == 0));
    got = own;
  };
  got = own;
  MPI_Sendrecv(own.data(), large, MPI_DOUBLE, peer, 0, got.data(), large, MPI_DOUBLE, peer, 0, link,
               &status);
  check();
  MPI_Sendrecv_replace(got.data(), large, MPI_DOUBLE, peer, 0, peer, 0, link, &status);
  check();
#if MPI_VERSION >= 4
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isendrecv(own.data(), large, MPI_DOUBLE, peer, 0, got.data(), large, MPI_DOUBLE, peer, 0,
                link, &request);
  MPI_Wait(&request, &status);
  check();
  MPI_Isendrecv_replace_c(got.data(), large, MPI_DOUBLE, peer, 0, peer, 0, link, &request);
  MPI_Wait(&request, &status);
  check();
  MPI_Isend_c(own.data(), large, MPI_DOUBLE, peer, 0, link, &request);
  MPI_Recv_c(got.data(), large, MPI_DOUBLE, peer, 0, link, &status);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check();
#endif
}

TEST_CASE("Threads probe and receive on one communicator", "[threads]") {
  Link link;
  std::atomic<int> wrong = 0;
  const auto converse = [&](int tag) {
    for (int round = 0; round < 60; ++round) {
      const int count = round % 3 == 0 ? 2 : large + round;
      const Values sent = pattern(count, tag + round);
      Values got(count);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      MPI_Isend(sent.data(), count, MPI_DOUBLE, 1 - rank(), tag, link, &request);
      if (tag == 0) MPI_Probe(MPI_ANY_SOURCE, tag, link, &status);
      if (tag == 1) MPI_Mprobe(MPI_ANY_SOURCE, tag, link, &message, &status);
      if (tag <= 1 && count_in(status) != count) ++wrong;
      if (tag == 1) MPI_Mrecv(got.data(), count, MPI_DOUBLE, &message, &status);
      if (tag != 1) MPI_Recv(got.data(), count, MPI_DOUBLE, MPI_ANY_SOURCE, tag, link, &status);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      if (got != sent || count_in(status) != count) ++wrong;
    }
  };
  std::vector<std::thread> threads;
  for (const int tag : {0, 1, 2, 3}) threads.emplace_back(converse, tag);
  for (std::thread& thread : threads) thread.join();
  REQUIRE((wrong == 0 && link.sent_frames()));
}

TEST_CASE("A receive that is cancelled too late and then freed writes nothing afterwards",
          "[pair]") {
  Link link;
  constexpr int count = 300;
  if (rank() == 0) send_frame(link, 0, count);
  MPI_Barrier(link);
  Values got(count, untouched);
  if (rank() == 1) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Probe(0, 0, link, MPI_STATUS_IGNORE);
    MPI_Irecv(got.data(), count, MPI_DOUBLE, 0, 0, link, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    CHECK((got == pattern(count)));
    got.assign(count, untouched);
  }
  MPI_Barrier(link);
  REQUIRE((got == Values(count, untouched)));
}

TEST_CASE("Calls that complete nothing give the native status beside a pending receive", "[pair]") {
  Link link;
  Values got(large);
  MPI_Request pending = MPI_REQUEST_NULL;
  MPI_Irecv(got.data(), large, MPI_DOUBLE, 1 - rank(), 0, link, &pending);
  MPI_Request null = MPI_REQUEST_NULL;
  MPI_Status status{};
  int index = 0;
  MPI_Waitany(1, &null, &index, &status);
  CHECK((index == MPI_UNDEFINED && status.MPI_SOURCE == MPI_ANY_SOURCE));
  MPI_Recv(nullptr, 0, MPI_DOUBLE, MPI_PROC_NULL, 0, link, &status);
  CHECK((status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG));
#if MPI_VERSION >= 4
  // MPICH's MPI_Testall fails on it.
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Barrier_init(link, MPI_INFO_NULL, &barrier);
  MPI_Start(&barrier);
  CHECK(MPI_Waitall(1, &barrier, &status) == MPI_SUCCESS);
  MPI_Request_free(&barrier);
#endif
  MPI_Send(pattern(large).data(), large, MPI_DOUBLE, 1 - rank(), 0, link);
  MPI_Waitall(1, &pending, &status);
  REQUIRE((link.sent_frames() && got == pattern(large) && count_in(status) == large));
}

}  // namespace venturi::test
