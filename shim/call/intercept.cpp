#include "shim/call/intercept.h"

#include <new>
#include <optional>
#include <stdexcept>

#include "shim/bypass.h"
#include "shim/call/alltoallv.h"
#include "shim/call/native.h"
#include "shim/call/router.h"
#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {
namespace {

/// Nothing if the caller is to make the native call. Small calls feel every instruction here.
std::optional<int> take(const Arguments& arguments) {
  Communicator& communicator = Communicator::of(arguments.comm);
  const Collective collective = arguments.collective;
  const std::uint64_t floor = communicator.floor(collective);
  if (communicator.quiet() && floor == Communicator::never) {
    if (communicator.idle()) Bypass::add(arguments.comm);
    return std::nullopt;
  }

  const Membership& user = communicator.user();
  const Facts facts = user.inter && !has_inter_schedule(collective) ? Facts{.valid = true}
                                                                    : facts_of(arguments, user);
  // Between groups, a bystander matters only until the channel is open.
  const bool decides_alone = all_know_size(collective, user) ||
                             (is_rooted(collective) && communicator.channel() != nullptr);
  if (communicator.quiet() && (!facts.valid || (decides_alone && facts.bytes < floor))) {
    return std::nullopt;
  }
  if (communicator.quiet() && collective == Collective::alltoallv &&
      largest_pair_size(facts, user) < floor && communicator.learner().skip_uneven(false)) {
    return std::nullopt;
  }
  return route(arguments, facts, communicator);
}

}  // namespace

int intercept(const Arguments& arguments) {
  if (arguments.comm == MPI_COMM_NULL) return call_native(arguments);
  std::optional<int> result;
  int error = MPI_SUCCESS;
  try {
    result = take(arguments);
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
  if (error != MPI_SUCCESS) {
    PMPI_Comm_call_errhandler(arguments.comm, error);
    return error;
  }
  return result ? *result : call_native(arguments);
}

}  // namespace venturi
