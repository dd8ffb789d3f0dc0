#include "shim/collectives/nonblocking/state.h"

#include <algorithm>

#include "shim/collectives/native.h"
#include "shim/comm/foreign.h"
#include "shim/log.h"
#include "shim/progress/progress.h"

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

Pairing::Pairing(const Invocation& call) : WatchedOperation(call), probe_(pairing_probe(call)) {
  check_raised(start_native(probe_, {.request = &request_}));
}

bool Pairing::ready() noexcept {
  bool done = false;
  if (test(request_, done) != MPI_SUCCESS) {
    stop_job("a nonblocking neighbourhood collective of the library's own has failed");
  }
  return done;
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

SharedChannel::SharedChannel(const Job& job, CommunicatorState& state, Worker& worker,
                             FailureNotices& failure_notices)
    : members(state.members),
      notices(failure_notices),
      channel(job, members->user, endpoints_of(*members), members->first_local,
              std::move(state.tags).value_or(TagSpace::of_nonblocking_calls()),
              ScratchReservation::make()),
      learner(job.network().race),
      agreement_(std::move(state.agreement)) {
  channel.transport().test_with(test_some);
  channel.transport().pause_with([&worker, &failure_notices](auto since) {
    worker.pause(since);
    // Most waits are short, and a further test would only slow them.
    if (Worker::Clock::now() - since > std::chrono::milliseconds(1)) {
      failure_notices.throw_if_failed_elsewhere();
    }
  });
}

bool SharedChannel::connect() {
  if (!agreement_) return true;
  const std::vector<Endpoint> endpoints = agreement_->take_endpoints();
  if (endpoints.empty()) return false;
  channel.transport().set_endpoints(endpoints);
  agreement_ = nullptr;
  return true;
}

CommunicatorState::CommunicatorState(const Job& job, const Membership& user)
    : error_handler(std::make_shared<ErrorHandler>(user.comm)) {
  if (joins_other_jobs(user)) return;
  members = std::make_shared<const Members>(user);
  nodes = count_nodes(*job.node_map(), endpoints_of(*members));
}

}  // namespace venturi::nonblocking
