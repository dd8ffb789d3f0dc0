#include "shim/collectives/nonblocking/state.h"

#include <algorithm>

#include "shim/collectives/native.h"
#include "shim/log.h"
#include "shim/progress/progress.h"

namespace venturi::nonblocking {

Pairing::Pairing(const Invocation& call) : WatchedCall(call), probe_(pairing_probe(call)) {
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

NonblockingChannel::NonblockingChannel(const Job& job, NonblockingState& state, Service& service)
    : members(state.members),
      notices(service.notices()),
      channel(job, members->user, members->endpoints(TagSpace::of_nonblocking_calls().first()),
              members->first_local,
              std::move(state.tags).value_or(TagSpace::of_nonblocking_calls()),
              ScratchReservation::make()),
      learner(job.network().race),
      link_(std::move(state.link)) {
  channel.transport().test_with(test_some);
  channel.transport().pause_with([&service](auto since) {
    service.worker().pause(since);
    // Most waits are short, and a further test would only slow them.
    if (Worker::Clock::now() - since > std::chrono::milliseconds(1)) {
      service.notices().throw_if_failed_elsewhere();
    }
  });
}

bool NonblockingChannel::connect() {
  if (!link_) return true;
  const std::vector<Endpoint> endpoints = link_->take_channel_endpoints();
  if (endpoints.empty()) return false;
  channel.transport().set_endpoints(endpoints);
  link_ = nullptr;
  return true;
}

}  // namespace venturi::nonblocking
