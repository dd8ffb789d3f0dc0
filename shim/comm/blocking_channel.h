// Opens the channel for a communicator's blocking calls. That costs an Allgather, so nothing is
// sent before `set_up` is called.
//
// Nothing but blocking native collectives runs on the user's communicator: they keep their order
// beside whatever the program has pending there.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "shim/comm/channel.h"
#include "shim/comm/communicator.h"

namespace venturi {

/// The communicator must not be foreign for any of the collective functions.
class BlockingChannel {
 public:
  BlockingChannel(Communicator& communicator, const Job& job);

  /// Null before `set_up`, and after it if a rank lacked memory or tags.
  [[nodiscard]] Channel* get() const { return channel_.get(); }
  /// As far as the ranks have told each other.
  [[nodiscard]] bool any_device_driver() const { return any_device_driver_; }

  /// To be held during a native collective that we make inside the program's call.
  [[nodiscard]] NativeWait watch(Collective in_call, Awaited awaited) const;

  /// Collective, and needs no channel.
  [[nodiscard]] std::int64_t maximum_of(Collective in_call, std::int64_t own) const;

  /// Collective. Finds the nodes and, `with_channel`, opens the channel if all ranks can.
  void set_up(Collective in_call, bool with_channel);
  void close() { channel_ = nullptr; }

  /// Collective on a channel. Programs load a GPU driver after MPI_Init, so a channel that was
  /// opened on what was known then asks once more.
  void confirm_device_driver();

 private:
  void open_channel(std::span<const Endpoint> endpoints, int first_local, TagSpace tags,
                    std::shared_ptr<ScratchReservation> scratch);

  const Job& job_;
  Communicator& communicator_;
  const Membership& user_;
  bool any_device_driver_ = false;
  bool driver_confirmed_ = false;
  std::unique_ptr<Channel> channel_;
};

}  // namespace venturi
