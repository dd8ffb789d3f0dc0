#include "shim/requests/generalized_request.h"

#include <algorithm>
#include <utility>

#include "shim/errors.h"
#include "shim/requests/completion.h"
#include "shim/requests/lock.h"

namespace venturi::p2p {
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

void GeneralizedRequest::begin(Part part, MPI_Request native) {
  natives_.at(std::size_t(part)) = native;
  ++open_parts_;
  receives_ = receives_ || part == Part::receive;
}

void GeneralizedRequest::set_outcome(Part part, Outcome outcome) {
  natives_.at(std::size_t(part)) = MPI_REQUEST_NULL;
  if (part == Part::receive || !receives_) outcome_.status = outcome.status;
  if (outcome.error == MPI_SUCCESS) return;
  outcome_.error = outcome.error;
  outcome_.raise = std::move(outcome.raise);
}

void GeneralizedRequest::end() {
  if (--open_parts_ == 0) PMPI_Grequest_complete(handle_);
}

int GeneralizedRequest::cancel(MPI_Request* request) {
  const Lock lock;
  being_cancelled = nullptr;
  check_raised(PMPI_Cancel(request));
  if (being_cancelled == nullptr) return MPI_SUCCESS;
  for (MPI_Request native : std::array(being_cancelled->natives_)) {
    if (native != MPI_REQUEST_NULL) check_raised(PMPI_Cancel(&native));
  }
  return MPI_SUCCESS;
}

int GeneralizedRequest::on_query(void* state, MPI_Status* status) {
  GeneralizedRequest& request = **static_cast<Reference*>(state);
  if (!request.queried_.test_and_set()) request.resource_ = nullptr;
  Completion::report(request.outcome_, *status);
  return MPI_SUCCESS;
}

int GeneralizedRequest::on_free(void* state) {
  delete static_cast<Reference*>(state);
  return MPI_SUCCESS;
}

int GeneralizedRequest::on_cancel(void* state, int /*is_complete*/) {
  being_cancelled = static_cast<Reference*>(state)->get();
  return MPI_SUCCESS;
}

}  // namespace venturi::p2p
