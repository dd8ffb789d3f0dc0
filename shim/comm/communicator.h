// All that we know of one of the program's communicators. It hangs on that as our one attribute,
// since MPI reuses handles. Duplicates do not inherit it, and pending receives may outlive both.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "config/decide.h"
#include "shim/comm/error_handler.h"
#include "shim/comm/job.h"
#include "shim/comm/members.h"
#include "shim/comm/neighbours.h"

namespace venturi {

class Communicator : public std::enable_shared_from_this<Communicator> {
  struct Attribute;

 public:
  /// Makes it if there is none yet. That sends nothing.
  static Communicator& of(MPI_Comm comm);
  /// Null if there is none yet.
  static Communicator* find(MPI_Comm comm);

  /// Keeps a communicator known to this thread while MPI frees it. The program's delete callbacks
  /// may still communicate then, but MPICH's list of attributes is half gone.
  class BeingFreed {
   public:
    explicit BeingFreed(MPI_Comm comm);
    ~BeingFreed();
    BeingFreed(const BeingFreed&) = delete;
    BeingFreed& operator=(const BeingFreed&) = delete;

   private:
    friend class Communicator;
    static BeingFreed* find(MPI_Comm comm);

    MPI_Comm comm_;
    std::shared_ptr<Attribute> attribute_;
    /// A delete callback may free another communicator.
    BeingFreed* outer_;
  };

  explicit Communicator(MPI_Comm comm);

  [[nodiscard]] const Membership& user() const { return user_; }
  [[nodiscard]] const std::shared_ptr<ErrorHandler>& error_handler() const { return handler_; }
  /// Whether it reaches into another job. All its calls then stay native.
  [[nodiscard]] bool is_foreign();

  // The next four are for collectives, which a program makes one at a time.

  [[nodiscard]] const Neighbours& neighbours();
  /// Unknown until `members` has told nonblocking calls, or their set-up has told blocking ones.
  /// Neither form may go by the other's, since ranks may mix the two in different orders.
  [[nodiscard]] std::optional<int> nodes(const Job& job, Form form) const;
  void learn_nodes(Form form, int nodes) { nodes_.at(std::size_t(form)) = nodes; }
  /// Null if they would take too long to find. The communicator must not be foreign.
  const std::shared_ptr<const Members>& members(const Job& job);

  /// What the calls of `State::form` keep. Null until `state` has made it.
  template <class State>
  [[nodiscard]] State* find_state() const {
    return static_cast<State*>(states_[std::size_t(State::form)].load(std::memory_order_acquire));
  }

  template <class State, class... Arguments>
  State& state(const Arguments&... arguments) {
    if (State* const known = find_state<State>()) return *known;
    const std::lock_guard lock(making_);
    if (State* const known = find_state<State>()) return *known;
    const auto made = std::make_shared<State>(*this, arguments...);
    owned_states_[std::size_t(State::form)] = made;
    states_[std::size_t(State::form)] = made.get();
    return *made;
  }

  void forget_state(Form form) {
    states_.at(std::size_t(form)) = nullptr;
    owned_states_.at(std::size_t(form)) = nullptr;
  }

 private:
  enum class Reach : std::uint8_t { unknown, this_job, other_jobs };
  static constexpr std::size_t forms = std::size_t(Form::other);

  static std::shared_ptr<Attribute>* find_attribute(MPI_Comm comm);
  static int on_delete(MPI_Comm comm, int key, void* value, void* extra);

  /// Sends may come from several threads at once, and beside a collective.
  static inline std::recursive_mutex making_;

  Membership user_;
  std::shared_ptr<ErrorHandler> handler_;
  std::atomic<Reach> reach_ = Reach::unknown;
  std::optional<Neighbours> neighbours_;
  std::array<std::optional<int>, forms> nodes_;
  std::optional<std::shared_ptr<const Members>> members_;
  std::array<std::shared_ptr<void>, forms> owned_states_;
  std::array<std::atomic<void*>, forms> states_{};
};

}  // namespace venturi
