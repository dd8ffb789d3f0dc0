// One accelerated collective, once it is routed. A blocking call runs it inline, and a nonblocking
// one hands it to the worker.
//
// Its owner calls `before_native_calls`, completes the `native_calls`, and then calls `run`. A
// persistent call does so at each start.
#pragma once

#include <optional>
#include <vector>

#include "config/routing/router.h"
#include "shim/collectives/verify.h"
#include "shim/runtime/configuration.h"

namespace venturi {

class Operation {
 public:
  /// It takes all that it needs from the program's datatypes now, so they may be freed. Its site is
  /// where the program is now. `rule` gave the spec its action.
  Operation(const Invocation& call, TransferSpec& spec, Channel& channel,
            const Configuration& configuration, int rule);

  [[nodiscard]] const UserBuffer& input() const { return transfer_.input(); }

  /// Ranks with only small blocks, and bystanders, call native MPI. We must match that call,
  /// without the blocks that we send ourselves. In verify mode these calls give the result to
  /// compare with. Their arrays live as long as this does.
  [[nodiscard]] std::vector<Arguments> native_calls();
  void before_native_calls();

  /// False if all its edges have turned out to be small.
  [[nodiscard]] bool follows_its_rule() const;
  Outcome run(Path path);

 private:
  void send_small_edges();

  const Invocation& call_;
  TransferSpec& spec_;
  Channel& channel_;
  const Configuration& configuration_;
  int rule_;
  Transfer transfer_;
  std::optional<Verification> verification_;
  OwnedArguments remainder_;
};

}  // namespace venturi
