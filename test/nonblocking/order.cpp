// Ranks that start calls at different times and in different orders.
#include <deque>
#include <random>

#include "test/catch.h"
#include "test/nonblocking/sum.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/world.h"

namespace venturi::test {
namespace {

TEST_CASE("A rank that blocks in a receive still forwards its chunks", "[order]") {
  use_rule({Algorithm::chain});
  const Communicator comm = everyone();
  std::vector<int> values(100000, comm.rank == 0 ? 7 : 0);
  const Traffic traffic = traffic_of([&] {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(values.data(), int(values.size()), MPI_INT, 0, comm.handle, &request);
    if (comm.rank == 1) MPI_Recv(nullptr, 0, MPI_INT, 2, 0, comm.handle, MPI_STATUS_IGNORE);
    wait_for(request);
    if (comm.rank == 2) MPI_Send(nullptr, 0, MPI_INT, 1, 0, comm.handle);
  });
  REQUIRE(traffic.accelerated_calls == 1);
  if (comm.rank == 1) REQUIRE(traffic.raw_bytes == values.size() * sizeof(int));
  REQUIRE(std::ranges::count(values, 7) == 100000);
}

TEST_CASE("Start calls return before a late rank has made its own", "[order]") {
  use_rule({});
  const Communicator fresh = everyone();
  const Communicator pair = first_ranks(2);
  for (MPI_Comm comm : {fresh.handle, MPI_Comm(MPI_COMM_WORLD)}) {
    Sum sum(comm, 1);
    const Traffic traffic = traffic_of([&] {
      if (fresh.rank == 2) wait_for_all();
      MPI_Request request = sum.start();
      if (pair.joined()) {
        // Nor does the unfinished call hold up a later one.
        Sum later(pair.handle, 2);
        wait_for(later.start());
        REQUIRE(later.is_right());
        wait_for_all();
      }
      wait_for(request);
    });
    REQUIRE(traffic.accelerated_calls == (pair.joined() ? 2 : 1));
    REQUIRE(sum.is_right());
  }
}

TEST_CASE("A rank with nothing large may end its call and free the communicator first", "[order]") {
  use_rule({.more = "min_bytes = 4096\n"});
  constexpr int large = 5000;
  const int rank = world_rank();
  // The only edge goes from rank 1 to rank 0.
  const int peer = 1 - rank;
  const int weight = 1;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank == 0 ? 1 : 0, &peer, &weight,
                                 rank == 1 ? 1 : 0, &peer, &weight, MPI_INFO_NULL, 0, &comm);
  const std::vector<int> sent(large, 1);
  std::vector<int> received(large);
  const Traffic traffic = traffic_of([&] {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 1) wait_for_all();
    MPI_Ineighbor_allgather(sent.data(), large, MPI_INT, received.data(), large, MPI_INT, comm,
                            &request);
    if (rank == 2) wait_for(request);
    MPI_Comm_free(&comm);
    if (rank != 1) wait_for_all();
    if (rank != 2) wait_for(request);
  });
  REQUIRE(traffic.accelerated_calls == (rank == 2 ? 0 : 1));
  if (rank == 0) REQUIRE(std::ranges::count(received, 1) == large);
}

TEST_CASE("Calls on many communicators, in any order and with blocking ones between", "[order]") {
  use_rule({});
  std::deque<Communicator> comms;
  std::vector<int> order;
  for (int i = 0; i < 9; ++i) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() == i % 4 ? MPI_UNDEFINED : 0, i % 2 * -world_rank(),
                   &comm);
    if (comms.emplace_back(comm).joined()) order.insert(order.end(), 4, i);
  }
  std::shuffle(order.begin(), order.end(), std::mt19937(unsigned(world_rank())));
  std::deque<Sum> sums;
  std::vector<int> started(comms.size());
  const Traffic traffic = traffic_of([&] {
    std::vector<MPI_Request> requests;
    for (const int i : order) {
      requests.push_back(sums.emplace_back(comms[i].handle, 10 * i + started[i]++).start());
      if (requests.size() % 10 == 0 && requests.size() <= 20)
        sums.emplace_back(comms[3].handle, 99).run();
    }
    wait_for(requests);
  });
  REQUIRE(traffic.accelerated_calls == sums.size());
  REQUIRE(std::ranges::all_of(sums, &Sum::is_right));
}

TEST_CASE("Persistent calls on one communicator start in any order, many times", "[order]") {
  use_rule({});
  const Communicator comm = everyone();
  std::deque<Sum> sums;
  std::vector<MPI_Request> requests(4);
  for (int i = 0; i < 4; ++i) requests[i] = sums.emplace_back(comm.handle, i).init();
  std::mt19937 random(unsigned(comm.rank));
  for (int round = 0; round < 4; ++round) {
    std::shuffle(requests.begin(), requests.end(), random);
    for (Sum& sum : sums) sum.refill();
    REQUIRE(traffic_of([&] {
              MPI_Start(requests.data());
              MPI_Startall(3, &requests[1]);
              wait_for(requests);
            }).accelerated_calls == 4);
    REQUIRE(std::ranges::all_of(sums, &Sum::is_right));
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST_CASE("A call may stand beside MPI_Comm_idup and a wildcard receive", "[order]") {
  use_rule({});
  const Communicator comm = everyone();
  MPI_Comm copy = MPI_COMM_NULL;
  int stolen = 0;
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Irecv(&stolen, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm.handle, &receive);
  Sum sum(comm.handle, 1);
  REQUIRE(traffic_of([&] {
            std::vector<MPI_Request> requests{sum.start(), MPI_REQUEST_NULL};
            MPI_Comm_idup(comm.handle, &copy, &requests[1]);
            wait_for(requests);
          }).accelerated_calls == 1);
  const int own = 42;
  MPI_Send(&own, 1, MPI_INT, comm.rank, 0, comm.handle);
  wait_for(receive);
  REQUIRE((stolen == own && sum.is_right()));
  MPI_Comm_free(&copy);
}

TEST_CASE("What a start call finds out changes no route of a blocking call", "[order]") {
  const Pretend pretend({.nodes = {0, 0, 1}});
  use_rule({.more = "min_nodes = 2\n"});
  // It has one node, which only its set-up or a start call can tell.
  const Communicator pair = first_ranks(2);
  if (!pair.joined()) return;
  Sum started(pair.handle, 1);
  Sum blocking(pair.handle, 2);
  const Traffic traffic = traffic_of([&] {
    if (pair.rank == 0) blocking.run();
    MPI_Request request = started.start();
    if (pair.rank == 1) blocking.run();
    wait_for(request);
  });
  REQUIRE((started.is_right() && blocking.is_right() && traffic.accelerated_calls == 0));
}

}  // namespace
}  // namespace venturi::test
