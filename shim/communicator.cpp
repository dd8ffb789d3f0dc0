#include "shim/communicator.h"

#include <atomic>
#include <bit>

#include "shim/errors.h"
#include "shim/link/foreign.h"
#include "shim/link/handshake.h"

namespace venturi {
namespace {

std::atomic<std::uint64_t> communicators_deleted = 0;

int attribute_key() {
  static const int key = [] {
    const auto on_delete = [](MPI_Comm, int, void* state, void*) {
      ++communicators_deleted;
      const std::unique_ptr<Communicator> owned(static_cast<Communicator*>(state));
      return static_cast<int>(MPI_SUCCESS);
    };
    int created = MPI_KEYVAL_INVALID;
    check_raised(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &created, nullptr));
    return created;
  }();
  return key;
}

Membership membership_of(MPI_Comm comm) {
  Membership user{comm};
  int inter = 0;
  check_raised(PMPI_Comm_test_inter(comm, &inter));
  user.inter = inter != 0;
  check_raised(PMPI_Comm_rank(comm, &user.rank));
  check_raised(PMPI_Comm_size(comm, &user.size));
  user.peers = user.size;
  if (user.inter) check_raised(PMPI_Comm_remote_size(comm, &user.peers));
  return user;
}

}  // namespace

Communicator& Communicator::of(MPI_Comm comm) {
  // The last look-up holds until some attribute is deleted, since only then can a handle be reused.
  struct Last {
    MPI_Comm comm;
    Communicator* state;
    std::uint64_t deleted;
  };
  static thread_local Last last{};
  const std::uint64_t deleted = communicators_deleted.load(std::memory_order_acquire);
  if (last.state == nullptr || last.comm != comm || last.deleted != deleted) {
    last = {comm, &from_attribute(comm), deleted};
  }
  return *last.state;
}

Communicator& Communicator::from_attribute(MPI_Comm comm) {
  void* value = nullptr;
  int found = 0;
  check_raised(PMPI_Comm_get_attr(comm, attribute_key(), static_cast<void*>(&value), &found));
  if (found != 0) return *static_cast<Communicator*>(value);
  std::unique_ptr<Communicator> state(new Communicator(comm));
  check_raised(PMPI_Comm_set_attr(comm, attribute_key(), state.get()));
  return *state.release();
}

Communicator::Communicator(MPI_Comm comm)
    : user_(membership_of(comm)),
      configuration_(Runtime::start(comm).configuration()),
      foreign_(joins_other_jobs(user_)) {
  set_floors();
  for (const Rule& rule : settings().policy.rules) {
    bounds_pairs_ = bounds_pairs_ || (rule.match.collectives.has(Collective::alltoallv) &&
                                      rule.action.bound.allows_loss());
  }
}

bool Communicator::set_floors() {
  const bool idle = foreign_ || settings().mode == Mode::off;
  bool any = false;
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const std::uint64_t smallest =
        idle ? never
             : smallest_accelerated(settings().policy, static_cast<Collective>(i), user_.inter,
                                    user_.all_ranks(), nodes_);
    floors_.at(i) = std::max<std::uint64_t>(smallest, 1);
    any = any || smallest != never;
  }
  return any;
}

void Communicator::greet() {
  if (greeted_) return;
  Journal& journal = Runtime::get().journal();
  if (!foreign_) {
    journal.note_handshake(
        user_.all_ranks(),
        shake_hands(user_.comm, user_.inter, configuration_->agreement, journal.counting()));
  }
  greeted_ = true;
  quiet_ = !journal.watching() || settings().mode == Mode::off;
}

void Communicator::open(Need need) {
  if (nodes_) return;
  ++opens_asked_;
  if (!std::has_single_bit(opens_asked_) && opens_asked_ % 1024 != 0) return;
  channel_ = Channel::open(user_, need, [&](int nodes) {
    nodes_ = nodes;
    return set_floors() && settings().mode != Mode::observe;
  });
}

}  // namespace venturi
