#include "shim/transport/offer_listeners.h"

#include <utility>

namespace venturi {

void OfferListeners::open(const MpiTransport& transport, std::span<const int> peers) {
  cancel();
  offers_.clear();
  for (const int peer : peers) offers_.push_back({peer});
  requests_.reserve(offers_.size());
  for (Note& offer : offers_) requests_.push_back(transport.listen_for(offer));
}

std::vector<Note> OfferListeners::close() {
  cancel();
  std::erase_if(offers_, [](const Note& offer) { return offer.words == Note().words; });
  return std::exchange(offers_, {});
}

/// A receive that is matched completes instead.
void OfferListeners::cancel() noexcept {
  for (MPI_Request& request : requests_) {
    PMPI_Cancel(&request);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  requests_.clear();
}

}  // namespace venturi
