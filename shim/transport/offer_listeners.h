// Receives for notes that may or may not come. They stay posted during a native call.
#pragma once

#include <span>
#include <vector>

#include "shim/transport/mpi_transport.h"

namespace venturi {

class OfferListeners {
 public:
  OfferListeners() = default;
  /// Some are open only after a failure.
  ~OfferListeners() { cancel(); }
  OfferListeners(const OfferListeners&) = delete;
  OfferListeners& operator=(const OfferListeners&) = delete;

  void open(const MpiTransport& transport, std::span<const int> peers);
  [[nodiscard]] bool empty() const { return requests_.empty(); }
  /// Gives the offers that have come, among them all whose senders know that they have.
  std::vector<Note> close();

 private:
  void cancel() noexcept;

  /// The words of one that has not come are zero.
  std::vector<Note> offers_;
  std::vector<MPI_Request> requests_;
};

}  // namespace venturi
