#include "shim/comm/communicator.h"

#include <tuple>

#include "shim/comm/foreign.h"

namespace venturi {
namespace {

/// Never freed, since communicators may be freed while the process exits.
std::atomic<int> attribute_key = MPI_KEYVAL_INVALID;

thread_local Communicator::BeingFreed* innermost_being_freed = nullptr;

}  // namespace

/// It lives for as long as the program may use the handle.
struct Communicator::Attribute {
  explicit Attribute(MPI_Comm comm) : communicator(std::make_shared<Communicator>(comm)) {}
  ~Attribute() {
    communicator->handler_->note_freed();
    // A pending receive should not keep their scratch and their tags.
    communicator->forget_state(Form::blocking);
    communicator->forget_state(Form::nonblocking);
  }
  Attribute(const Attribute&) = delete;
  Attribute& operator=(const Attribute&) = delete;

  std::shared_ptr<Communicator> communicator;
};

std::shared_ptr<Communicator::Attribute>* Communicator::find_attribute(MPI_Comm comm) {
  if (BeingFreed* const freed = BeingFreed::find(comm)) return &freed->attribute_;
  const int key = attribute_key;
  void* value = nullptr;
  int found = 0;
  if (key != MPI_KEYVAL_INVALID) {
    check_raised(PMPI_Comm_get_attr(comm, key, static_cast<void*>(&value), &found));
  }
  return found != 0 ? static_cast<std::shared_ptr<Attribute>*>(value) : nullptr;
}

int Communicator::on_delete(MPI_Comm comm, int /*key*/, void* value, void* /*extra*/) {
  const std::unique_ptr<std::shared_ptr<Attribute>> attribute(
      static_cast<std::shared_ptr<Attribute>*>(value));
  const std::shared_ptr<Communicator>& communicator = (*attribute)->communicator;
  const bool has_pending_calls =
      communicator.use_count() > 1 || communicator->handler_.use_count() > 1;
  if (has_pending_calls && comm != MPI_COMM_WORLD) communicator->handler_->remember();
  return MPI_SUCCESS;
}

Communicator* Communicator::find(MPI_Comm comm) {
  const std::shared_ptr<Attribute>* const attribute = find_attribute(comm);
  return attribute != nullptr && *attribute ? (*attribute)->communicator.get() : nullptr;
}

Communicator& Communicator::of(MPI_Comm comm) {
  if (Communicator* const known = find(comm)) return *known;
  const std::lock_guard lock(making_);
  if (Communicator* const known = find(comm)) return *known;
  auto made = std::make_unique<std::shared_ptr<Attribute>>(std::make_shared<Attribute>(comm));
  Communicator& communicator = *(*made)->communicator;
  if (BeingFreed* const freed = BeingFreed::find(comm)) {
    freed->attribute_ = *made;
    return communicator;
  }
  if (int key = attribute_key; key == MPI_KEYVAL_INVALID) {
    check_raised(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr));
    attribute_key = key;
  }
  check_raised(PMPI_Comm_set_attr(comm, attribute_key, made.get()));
  std::ignore = made.release();
  return communicator;
}

Communicator::BeingFreed::BeingFreed(MPI_Comm comm) : comm_(comm), outer_(innermost_being_freed) {
  if (const std::shared_ptr<Attribute>* const known = find_attribute(comm)) attribute_ = *known;
  innermost_being_freed = this;
}

Communicator::BeingFreed::~BeingFreed() { innermost_being_freed = outer_; }

Communicator::BeingFreed* Communicator::BeingFreed::find(MPI_Comm comm) {
  BeingFreed* freed = innermost_being_freed;
  while (freed != nullptr && freed->comm_ != comm) freed = freed->outer_;
  return freed;
}

Communicator::Communicator(MPI_Comm comm)
    : user_(Membership::of(comm)), handler_(std::make_shared<ErrorHandler>(comm)) {}

bool Communicator::is_foreign() {
  if (reach_ == Reach::unknown)
    reach_ = joins_other_jobs(user_) ? Reach::other_jobs : Reach::this_job;
  return reach_ == Reach::other_jobs;
}

const Neighbours& Communicator::neighbours() {
  return neighbours_ ? *neighbours_ : neighbours_.emplace(user_.comm);
}

std::optional<int> Communicator::nodes(const Job& job, Form form) const {
  const int of_job = job.node_map()->nodes;
  return user_.comm == MPI_COMM_WORLD || of_job == 1 ? of_job : nodes_[std::size_t(form)];
}

const std::shared_ptr<const Members>& Communicator::members(const Job& job) {
  if (members_) return *members_;
  const std::shared_ptr<const Members>& found = members_.emplace(Members::find(user_));
  if (found) learn_nodes(Form::nonblocking, count_nodes(*job.node_map(), found->endpoints(0)));
  return found;
}

}  // namespace venturi
