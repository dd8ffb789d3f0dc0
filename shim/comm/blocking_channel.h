// The set-up of one of the user's communicators. Until that is repaid, a context costs no message.
//
// Nothing but blocking native collectives runs on the user's communicator: they keep their order
// beside whatever the program has pending there.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "shim/comm/channel.h"

namespace venturi {

class Context {
 public:
  Context(const Job& job, const Membership& user);

  [[nodiscard]] const Membership& user() const { return user_; }
  /// Unknown before `set_up`, unless the job has one node.
  [[nodiscard]] std::optional<int> nodes() const { return nodes_; }
  /// Null before `set_up`, and after it if a rank lacked memory or tags.
  [[nodiscard]] Channel* channel() const { return channel_.get(); }
  /// As far as the ranks have told each other.
  [[nodiscard]] bool any_device_driver() const { return any_device_driver_; }

  /// If so, nothing below may be called.
  [[nodiscard]] bool foreign();

  /// To be held during a native collective that we make inside the program's call.
  [[nodiscard]] NativeWait watch(Collective in_call, Awaited awaited) const;

  /// Collective, and needs no channel.
  [[nodiscard]] std::int64_t maximum_of(Collective in_call, std::int64_t own) const;

  /// Collective. Finds the nodes and, `with_channel`, opens the channel if all ranks can.
  void set_up(Collective in_call, bool with_channel);
  void close_channel() { channel_ = nullptr; }

  /// Collective on a channel. Programs load a GPU driver after MPI_Init, so a channel that was
  /// opened on what was known then asks once more.
  void confirm_device_driver();

 private:
  void open_channel(std::span<const Endpoint> endpoints, int first_local, TagSpace tags,
                    std::shared_ptr<ScratchReservation> scratch);

  const Job& job_;
  Membership user_;
  std::optional<bool> foreign_;
  std::optional<int> nodes_;
  bool any_device_driver_ = false;
  bool driver_confirmed_ = false;
  std::unique_ptr<Channel> channel_;
};

}  // namespace venturi
