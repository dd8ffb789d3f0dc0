#include "shim/call/intercept.h"

#include <new>
#include <stdexcept>

#include "shim/call/alltoallv.h"
#include "shim/call/router.h"
#include "shim/directory.h"
#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {
namespace {

/// Whether what we know already sends the call to native MPI.
bool goes_native(Collective collective, const Facts& facts, Communicator& communicator) {
  if (!facts.valid) return true;
  const Membership& user = communicator.user();
  const std::uint64_t floor = communicator.floor(collective);
  Learner& learner = communicator.learner();
  if (collective == Collective::alltoallv) {
    return largest_pair_size(facts, user) < floor && learner.skip_uneven(false);
  }
  if (all_know_size(collective, user)) {
    return facts.bytes < floor || learner.repeats_native(collective, facts.bytes);
  }
  // Between groups, a bystander matters only until the channel is open.
  return facts.bytes < floor && is_rooted(collective) && communicator.channel() != nullptr;
}

/// Small calls feel every instruction here, and every page: hence the `hot` marks on this path.
std::optional<int> take(const Arguments& arguments) {
  Communicator* const state = Communicator::of(arguments.comm);
  if (state == nullptr) return std::nullopt;
  Communicator& communicator = *state;
  const Collective collective = arguments.collective;
  if (communicator.quiet() && communicator.floor(collective) == Communicator::never) {
    if (communicator.idle()) Directory::bypass(arguments.comm);
    return std::nullopt;
  }

  const Membership& user = communicator.user();
  const Facts facts = user.inter && !has_inter_schedule(collective) ? Facts{.valid = true}
                                                                    : facts_of(arguments, user);
  if (communicator.quiet() && goes_native(collective, facts, communicator)) return std::nullopt;
  return route(arguments, facts, communicator);
}

}  // namespace

std::optional<int> intercept(const Arguments& arguments) {
  if (arguments.comm == MPI_COMM_NULL) return std::nullopt;
  int error = MPI_SUCCESS;
  try {
    return take(arguments);
  } catch (const RaisedError& raised) {
    return raised.code;
  } catch (const MpiError& failure) {
    error = failure.code;
  } catch (const std::bad_alloc&) {
    error = MPI_ERR_NO_MEM;
  } catch (const std::length_error& failure) {
    say(failure.what());
    error = MPI_ERR_TRUNCATE;
  } catch (const std::exception& failure) {
    say(failure.what());
    error = MPI_ERR_INTERN;
  }
  PMPI_Comm_call_errhandler(arguments.comm, error);
  return error;
}

}  // namespace venturi
