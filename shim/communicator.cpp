#include "shim/communicator.h"

#include <bit>

#include "shim/errors.h"
#include "shim/freeing.h"
#include "shim/link/foreign.h"
#include "shim/link/handshake.h"

namespace venturi {
namespace {

int attribute_key() {
  static const int key = [] {
    const auto on_delete = [](MPI_Comm comm, int, void* state, void*) {
      Directory::remove(comm);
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

Communicator* Communicator::from_attribute(MPI_Comm comm) {
  if (Freeing::under_way(comm)) return nullptr;
  void* value = nullptr;
  int found = 0;
  check_raised(PMPI_Comm_get_attr(comm, attribute_key(), static_cast<void*>(&value), &found));
  if (found == 0) {
    std::unique_ptr<Communicator> created(new Communicator(comm));
    check_raised(PMPI_Comm_set_attr(comm, attribute_key(), created.get()));
    value = created.release();
  }
  Communicator& state = *static_cast<Communicator*>(value);
  if (state.calls_until_listed_ > 0) --state.calls_until_listed_;
  if (state.calls_until_listed_ == 0) Directory::add(comm, state);
  return &state;
}

Communicator::Communicator(MPI_Comm comm)
    : user_(membership_of(comm)),
      configuration_(Runtime::start(comm).configuration()),
      foreign_(joins_other_jobs(user_)) {
  set_floors();
}

void Communicator::set_floors() {
  const bool forwards = foreign_ || settings().mode == Mode::off;
  idle_ = true;
  const auto ranks = static_cast<std::uint64_t>(user_.all_ranks());
  const Range nodes =
      nodes_ ? Range{std::uint64_t(*nodes_), std::uint64_t(*nodes_)} : Range{1, ranks};
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const std::uint64_t smallest =
        forwards ? never
                 : smallest_accelerated(settings().policy, static_cast<Collective>(i), user_.inter,
                                        {ranks, ranks}, nodes);
    floors_.at(i) = std::max<std::uint64_t>(smallest, 1);
    idle_ = idle_ && smallest == never;
  }
}

void Communicator::greet() {
  Journal& journal = Runtime::get().journal();
  if (!greeted_ && !foreign_) {
    const Greeting greeting =
        shake_hands(user_.comm, user_.inter, configuration_->agreement, journal.counting());
    journal.note_handshake(user_.all_ranks(), greeting.all_counting);
    // Not at once, since some programs make a communicator for every few calls.
    if (greeting.one_host_name && !idle_) calls_until_node_count_ = 16;
  }
  greeted_ = true;
  if (calls_until_node_count_ > 0 && --calls_until_node_count_ == 0) open(Need::possible);
  quiet_ = calls_until_node_count_ == 0 && (!journal.watching() || settings().mode == Mode::off);
}

void Communicator::open(Need need) {
  if (nodes_) return;
  ++opens_asked_;
  if (!std::has_single_bit(opens_asked_) && opens_asked_ % 1024 != 0) return;
  channel_ = Channel::open(user_, need, [&](int nodes) {
    nodes_ = nodes;
    set_floors();
    return !idle_ && settings().mode != Mode::observe;
  });
}

}  // namespace venturi
