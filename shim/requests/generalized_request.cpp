#include "shim/requests/generalized_request.h"

#include <algorithm>
#include <utility>

#include "shim/errors.h"
#include "shim/requests/completion.h"
#include "shim/requests/lock.h"

namespace venturi {
namespace {

/// What MPI keeps for its callbacks.
using Reference = std::shared_ptr<GeneralizedRequest>;

/// MPICH forbids a callback to call MPI, so `on_cancel` only names the request.
thread_local GeneralizedRequest* being_cancelled = nullptr;

}  // namespace

std::shared_ptr<GeneralizedRequest> GeneralizedRequest::start() {
  auto request = std::make_shared<GeneralizedRequest>();
  auto reference = std::make_unique<Reference>(request);
  check_raised(
      PMPI_Grequest_start(on_query, on_free, on_cancel, reference.get(), &request->handle_));
  std::ignore = reference.release();
  return request;
}

std::shared_ptr<GeneralizedRequest> GeneralizedRequest::start_for_collective() {
  std::shared_ptr request = start();
  request->is_collective_ = true;
  MPI_Status& empty = request->outcome_.status;
  empty.MPI_SOURCE = MPI_ANY_SOURCE;
  empty.MPI_TAG = MPI_ANY_TAG;
  return request;
}

void GeneralizedRequest::complete(int error) {
  outcome_.failure.error = error;
  PMPI_Grequest_complete(handle_);
}

void GeneralizedRequest::begin(Part part, MPI_Request native) {
  natives_.at(std::size_t(part)) = native;
  ++open_parts_;
  receives_ = receives_ || part == Part::receive;
}

void GeneralizedRequest::set_outcome(Part part, Outcome outcome) {
  natives_.at(std::size_t(part)) = MPI_REQUEST_NULL;
  if (part == Part::receive || !receives_) outcome_.status = outcome.status;
  if (outcome.failure.error != MPI_SUCCESS) outcome_.failure = std::move(outcome.failure);
}

void GeneralizedRequest::end() {
  if (--open_parts_ == 0) PMPI_Grequest_complete(handle_);
}

int GeneralizedRequest::cancel(decltype(&PMPI_Cancel) native, MPI_Request* request) {
  const MessageLock lock;
  being_cancelled = nullptr;
  check_raised(native(request));
  if (being_cancelled == nullptr) return MPI_SUCCESS;
  for (MPI_Request part : std::array(being_cancelled->natives_)) {
    if (part != MPI_REQUEST_NULL) check_raised(native(&part));
  }
  return MPI_SUCCESS;
}

int GeneralizedRequest::on_query(void* state, MPI_Status* status) {
  GeneralizedRequest& request = **static_cast<Reference*>(state);
  if (!request.queried_.test_and_set()) request.resource_ = nullptr;
  *status = request.outcome_.status;
  if (!request.is_collective_) RequestCompletion::report(request.outcome_, *status);
  // Where a Wait has passed us by, MPI has to raise the error. Open MPI reads it from the status,
  // and MPICH from the result.
  status->MPI_ERROR =
      RequestCompletion::is_under_way() ? MPI_SUCCESS : request.outcome_.failure.error;
  return status->MPI_ERROR;
}

int GeneralizedRequest::on_free(void* state) {
  const std::unique_ptr<Reference> request(static_cast<Reference*>(state));
  if ((*request)->is_collective_) RequestTable::forget((*request)->handle_);
  return MPI_SUCCESS;
}

int GeneralizedRequest::on_cancel(void* state, int /*is_complete*/) {
  being_cancelled = static_cast<Reference*>(state)->get();
  return MPI_SUCCESS;
}

}  // namespace venturi
