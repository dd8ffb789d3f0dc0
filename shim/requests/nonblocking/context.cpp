#include "shim/requests/nonblocking/context.h"

#include <algorithm>

#include "shim/collectives/native.h"
#include "shim/comm/foreign.h"
#include "shim/log.h"

namespace venturi::nonblocking {
namespace {

std::vector<Endpoint> endpoints_of(const Members& members) {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(members.job_ranks.size());
  for (const int rank : members.job_ranks) {
    endpoints.push_back({rank, TagSpace::of_nonblocking_calls().first()});
  }
  return endpoints;
}

}  // namespace

Pairing::Pairing(const Invocation& call) : probe_(pairing_probe(call)) {
  check_raised(start_native(probe_, {.request = &request_}));
}

bool Pairing::ready() noexcept {
  int done = 0;
  if (PMPI_Test(&request_, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
    stop_job("a nonblocking neighbourhood collective of the library's own has failed");
  }
  return done != 0;
}

void Pairing::sort(Edges::OneWay& received) const {
  const auto* const senders_index = static_cast<const int*>(probe_.receive.buffer);
  std::vector<std::pair<int, Edge>> edges;
  edges.reserve(received.edges.size());
  for (std::size_t i = 0; i < received.edges.size(); ++i) {
    edges.emplace_back(received.blocks[i], received.edges[i]);
  }
  std::ranges::stable_sort(edges, {}, [&](const auto& edge) { return senders_index[edge.first]; });
  for (std::size_t i = 0; i < edges.size(); ++i) {
    std::tie(received.blocks[i], received.edges[i]) = edges[i];
  }
}

SharedChannel::SharedChannel(const Job& job, const Members& members, Worker& worker)
    : channel(job, members.user, endpoints_of(members), members.first_local,
              TagSpace::of_nonblocking_calls(), ScratchReservation::make()),
      learner(job.network().race) {
  channel.transport().pause_with([&worker](auto since) { worker.pause(since); });
}

CommunicatorState::CommunicatorState(const Job& job, const Membership& user) {
  if (joins_other_jobs(user)) return;
  members = std::make_shared<const Members>(user);
  nodes = count_nodes(*job.node_map(), endpoints_of(*members));
}

}  // namespace venturi::nonblocking
