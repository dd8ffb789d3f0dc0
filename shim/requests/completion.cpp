#include "shim/requests/completion.h"

#include <algorithm>

namespace venturi::p2p {

Completion::Completion(std::span<MPI_Request> requests, Effect effect)
    : requests_(requests),
      effect_(effect),
      entries_(RequestTable::find_all(requests, effect == Effect::completes)) {
  for (const auto& [index, request, operation] : entries_) {
    const MPI_Request substitute = operation->substitute;
    if (substitute != MPI_REQUEST_NULL) requests_[index] = substitute;
  }
}

Completion::~Completion() {
  if (effect_ == Effect::asks) return;
  for (auto& [index, request, operation] : entries_) {
    MPI_Request& handle = requests_[index];
    if (operation->substitute != MPI_REQUEST_NULL) {
      if (handle == MPI_REQUEST_NULL) operation->outgoing = {};
      operation->substitute = std::exchange(handle, request);
    } else if (operation->persistent) {
      // Open MPI frees one that has failed.
      if (handle == MPI_REQUEST_NULL) RequestTable::remove(request, *operation);
    } else if (handle != MPI_REQUEST_NULL) {
      RequestTable::add(request, std::move(operation));
    }
  }
}

MPI_Status* Completion::status(MPI_Status* of_user) {
  return statuses_ = of_user == MPI_STATUS_IGNORE && !entries_.empty() ? &own_status_ : of_user;
}

MPI_Status* Completion::statuses(MPI_Status* of_user) {
  if (of_user != MPI_STATUSES_IGNORE || entries_.empty()) return statuses_ = of_user;
  own_statuses_.resize(requests_.size());
  return statuses_ = own_statuses_.data();
}

int Completion::finish_one(int result, const int* flag, const int* index) {
  const bool failed = result != MPI_SUCCESS;
  if (entries_.empty() || (failed && !has_class(result, MPI_ERR_TRUNCATE))) return result;
  if ((!failed && flag != nullptr && *flag == 0) || *index < 0) return result;
  int error = MPI_SUCCESS;
  const Operation* const faulty = finish(*index, *statuses_, failed, error);
  return faulty != nullptr ? faulty->comm->raise(error) : result;
}

int Completion::finish_all(int result, const int* flag) {
  if (result == MPI_SUCCESS && flag != nullptr && *flag == 0) return result;
  return finish_listed(result, requests_.size(), nullptr);
}

int Completion::finish_some(int result, const int* count, const int* indices) {
  if (count == nullptr || *count < 0) return result;
  return finish_listed(result, *count, indices);
}

int Completion::finish_listed(int result, std::size_t count, const int* indices) {
  bool has_errors = result != MPI_SUCCESS;
  if (entries_.empty() || (has_errors && !has_class(result, MPI_ERR_IN_STATUS))) return result;
  const std::span statuses(statuses_, count);
  const Operation* first_faulty = nullptr;
  for (std::size_t i = 0; i < count; ++i) {
    const bool failed = has_errors && statuses[i].MPI_ERROR != MPI_SUCCESS;
    if (failed && !has_class(statuses[i].MPI_ERROR, MPI_ERR_TRUNCATE)) continue;
    int error = MPI_SUCCESS;
    const Operation* const faulty =
        finish(indices != nullptr ? indices[i] : i, statuses[i], failed, error);
    if (faulty == nullptr) continue;
    if (!std::exchange(has_errors, true)) {
      for (MPI_Status& status : statuses) status.MPI_ERROR = MPI_SUCCESS;
      first_faulty = faulty;
    }
    statuses[i].MPI_ERROR = error;
  }
  return first_faulty != nullptr ? first_faulty->comm->raise(MPI_ERR_IN_STATUS) : result;
}

const Operation* Completion::finish(std::size_t index, MPI_Status& status, bool failed,
                                    int& error) {
  const auto entry = std::ranges::lower_bound(entries_, index, {}, &RequestTable::Entry::index);
  if (entry == entries_.end() || entry->index != index) return nullptr;
  Operation& operation = *entry->operation;
  if (!operation.active) return nullptr;
  if (operation.receive) error = operation.receive->finish(status, failed);
  if (effect_ == Effect::asks) return nullptr;
  operation.active = false;
  if (operation.receive) operation.receive->expect();
  return error != MPI_SUCCESS ? &operation : nullptr;
}

int wait_for(MPI_Request& request, MPI_Status* status) {
  Completion completion({&request, 1}, Completion::Effect::completes);
  const int only = 0;
  return completion.finish_one(PMPI_Wait(&request, completion.status(status)), nullptr, &only);
}

}  // namespace venturi::p2p
