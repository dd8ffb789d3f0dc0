// Ranks as threads of one process. A send completes only when it meets its receive.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "algorithms/engine/transport.h"

namespace venturi {

class LocalNetwork {
 public:
  explicit LocalNetwork(int ranks) : completed_(ranks) {}

  class Port final : public Transport {
   public:
    Port(LocalNetwork& network, int rank) : network_(network), rank_(rank) {}

    int number_send(int peer) override { return sends_[peer]++; }
    int number_receive(int peer) override { return receives_[peer]++; }
    void send(int peer, int number, ConstBytes message, Ticket ticket) override {
      network_.post({rank_, peer, number}, {message, {}, ticket}, true);
    }
    void receive(int peer, int number, Bytes room, Ticket ticket) override {
      network_.post({peer, rank_, number}, {{}, room, ticket}, false);
    }
    std::span<const Completion> poll(bool wait) override {
      std::unique_lock lock(network_.mutex_);
      auto& completed = network_.completed_[rank_];
      if (wait && !network_.changed_.wait_for(lock, std::chrono::seconds(30),
                                              [&] { return !completed.empty(); })) {
        throw std::runtime_error("deadlock");
      }
      polled_.swap(completed);
      completed.clear();
      return polled_;
    }

   private:
    LocalNetwork& network_;
    int rank_;
    std::map<int, int> sends_;
    std::map<int, int> receives_;
    std::vector<Completion> polled_;
  };

 private:
  /// Sender, receiver and number.
  using Key = std::tuple<int, int, int>;
  struct Half {
    ConstBytes message;
    Bytes room;
    Ticket ticket;
  };

  void post(Key key, Half half, bool is_send) {
    const std::lock_guard lock(mutex_);
    const auto [other, is_first] = unmatched_.try_emplace(key, half);
    if (is_first) return;
    const Half send = is_send ? half : other->second;
    const Half receive = is_send ? other->second : half;
    unmatched_.erase(other);
    if (send.message.size() > receive.room.size()) throw std::runtime_error("truncated");
    std::copy(send.message.begin(), send.message.end(), receive.room.begin());
    completed_[std::get<0>(key)].push_back({send.ticket});
    completed_[std::get<1>(key)].push_back({receive.ticket, send.message.size()});
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Key, Half> unmatched_;
  std::vector<std::vector<Completion>> completed_;
};

}  // namespace venturi
