// How ranks agree on something after MPI_Init: each ends with the maximum, or the union, of the
// values of all. A blocking call waits for that, and the worker tests it between other things.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "algorithms/group.h"
#include "shim/transport/mpi_transport.h"

namespace venturi {

class Agreement {
 public:
  enum class Merge : std::uint8_t { maximum, bitwise_or };

  /// Among `team`, or among all the transport's ranks if that is null. Once it is reached, `values`
  /// holds the result. Nothing else may use the transport until then.
  Agreement(MpiTransport& transport, const Group* team, std::span<std::int64_t> values,
            Merge merge = Merge::maximum);

  /// Whether it is reached. Never waits.
  [[nodiscard]] bool test();
  void wait();

 private:
  /// False if the last round is over.
  bool begin_round();
  [[nodiscard]] int rank_at(std::int64_t place) const;

  MpiTransport& transport_;
  const Group* team_;
  std::span<std::int64_t> values_;
  Merge merge_;
  int size_;
  int place_;
  std::int64_t distance_ = 1;
  std::vector<std::int64_t> heard_;
};

}  // namespace venturi
