// A receive buffer only ever holds the program's own values.
#include <array>
#include <memory>

#include "shim/sends/message_frame.h"
#include "test/sends/support.h"

namespace venturi::test {
namespace {

using ReceiveFunction = decltype(&PMPI_Recv);

ReceiveFunction look_up_receive() {
  return reinterpret_cast<ReceiveFunction>(dlsym(RTLD_NEXT, "PMPI_Recv"));
}

// Both are looked up before MPI_Init.
const volatile ReceiveFunction kept_in_variable = look_up_receive();
const auto kept_on_heap = std::make_unique<volatile ReceiveFunction>(look_up_receive());

/// Calls after which rank 1 knows that rank 0 has come as far.
std::vector<std::function<void(MPI_Comm&)>> proofs_of_arrival() {
  static int in, out;
  return {
      [](MPI_Comm& comm) { MPI_Barrier(comm); },
      [](MPI_Comm& comm) { MPI_Bcast(&in, 1, MPI_INT, 0, comm); },
      [](MPI_Comm& comm) { PMPI_Allreduce(&in, &out, 1, MPI_INT, MPI_SUM, comm); },
      [](MPI_Comm& comm) { MPI_Scan(&in, &out, 1, MPI_INT, MPI_SUM, comm); },
      [](MPI_Comm& comm) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Ibarrier(comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      },
      [](MPI_Comm& comm) {
        if (rank() == 0) MPI_Send(&in, 1, MPI_INT, 1, 9, comm);
        if (rank() == 1) MPI_Recv(&out, 1, MPI_INT, 0, 9, comm, MPI_STATUS_IGNORE);
      },
      [](MPI_Comm& comm) {
        MPI_Comm copy = MPI_COMM_NULL;
        MPI_Comm_dup(comm, &copy);
        MPI_Comm_free(&copy);
      },
  };
}

}  // namespace

TEST_CASE("Receives that overlap leave the values that were sent", "[pair]") {
  Link link;
  const Values sent = pattern(2 * large);
  Values got(sent.size(), untouched);
  constexpr std::array starts{0, large / 4, large, 0};
  std::array<MPI_Request, starts.size()> requests{};
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (rank() == 0) MPI_Isend(&sent[starts[i]], large, MPI_DOUBLE, 1, 0, link, &requests[i]);
    if (rank() == 1) MPI_Irecv(&got[starts[i]], large, MPI_DOUBLE, 0, 0, link, &requests[i]);
  }
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  REQUIRE((rank() == 0 ? link.sent_frames() : got == sent));
}

TEST_CASE("A receive that nobody waits for has arrived after any call that proves it", "[pair]") {
  Link link;
  MPI_Win window = MPI_WIN_NULL;
  void* memory = nullptr;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, link, static_cast<void*>(&memory), &window);
  auto proofs = proofs_of_arrival();
  proofs.emplace_back([&](MPI_Comm&) { MPI_Win_fence(0, window); });
  for (const auto& prove : proofs) {
    for (const bool freed : {false, true}) {
      CAPTURE(&prove - proofs.data(), freed);
      // Few enough for MPI to send them at once, or no later call would prove anything.
      constexpr int count = 300;
      Values got(count, untouched);
      MPI_Request request = MPI_REQUEST_NULL;
      if (rank() == 1) MPI_Irecv(got.data(), count, MPI_DOUBLE, 0, 0, link, &request);
      if (rank() == 1 && freed) MPI_Request_free(&request);
      MPI_Barrier(link);
      if (rank() == 0) send_frame(link, 0, count);
      prove(link.comm);
      if (rank() == 1) CHECK((got == pattern(count)));
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
  MPI_Win_free(&window);
}

TEST_CASE("MPI_Comm_disconnect ends a receive that was freed", "[pair]") {
  Link link;
  Values got(large);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank() == 0) send_frame(link);
  if (rank() == 1) MPI_Irecv(got.data(), large, MPI_DOUBLE, 0, 0, link, &request);
  if (rank() == 1) MPI_Request_free(&request);
  MPI_Comm_disconnect(&link.comm);
  if (rank() == 1) REQUIRE((got == pattern(large)));
}

TEST_CASE("A receive that is longer than any frame takes frames and plain messages", "[pair]") {
  Link link;
  constexpr int room = p2p::longest_frame / sizeof(double) + large;
  MPI_Datatype with_gaps = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &with_gaps);
  MPI_Type_commit(&with_gaps);
  for (const int stride : {1, 2}) {
    for (const Values& sent : {Values(room - 1, 1.5), noise(room - 1), noise(50)}) {
      CAPTURE(stride, sent.size());
      const int count = int(sent.size());
      if (rank() == 0) {
        MPI_Send(sent.data(), count, MPI_DOUBLE, 1, 0, link);
        REQUIRE(link.sent_frames() == (sent[0] == 1.5));
        continue;
      }
      Values got(std::size_t(room) * stride, untouched);
      Values expected = got;
      for (int i = 0; i < count; ++i) expected[std::size_t(i) * stride] = sent[i];
      MPI_Status status;
      MPI_Recv(got.data(), room, stride == 1 ? MPI_DOUBLE : with_gaps, 0, 0, link, &status);
      REQUIRE((got == expected && count_in(status) == count));
    }
  }
  MPI_Type_free(&with_gaps);
}

TEST_CASE("An address of PMPI_Recv from before MPI_Init receives the values", "[pair]") {
  Link link;
  for (const ReceiveFunction receive : {kept_in_variable, *kept_on_heap}) {
    Values got(large);
    if (rank() == 0) send_frame(link);
    if (rank() == 1) receive(got.data(), large, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE);
    if (rank() == 1) REQUIRE((got == pattern(large)));
  }
}

#if MPI_VERSION >= 4
TEST_CASE("Sends stay native once the program has opened a session", "[session]") {
  Link link;
  Values got(large);
  if (rank() == 0) send_frame(link);
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  if (rank() == 0) MPI_Send(pattern(large).data(), large, MPI_DOUBLE, 1, 0, link);
  for (int message = 0; rank() == 1 && message < 2; ++message) {
    got.assign(large, untouched);
    MPI_Recv(got.data(), large, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE);
    REQUIRE((got == pattern(large)));
  }
  REQUIRE(!link.sent_frames());
  MPI_Session_finalize(&session);
}
#endif

TEST_CASE("A short message stays on top of an older one that nobody waited for", "[pair]") {
  Link link;
  constexpr int count = 300;
  Values got(count);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank() == 1) MPI_Irecv(got.data(), count, MPI_DOUBLE, 0, 0, link, &request);
  if (rank() == 1) MPI_Request_free(&request);
  MPI_Barrier(link);
  if (rank() == 0) {
    send_frame(link, 0, count);
    MPI_Send(&untouched, 1, MPI_DOUBLE, 1, 0, link);
    return;
  }
  MPI_Recv(got.data(), 1, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE);
  Values expected = pattern(count);
  expected.front() = untouched;
  REQUIRE((got == expected));
}

}  // namespace venturi::test
