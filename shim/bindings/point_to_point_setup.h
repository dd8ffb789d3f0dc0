// Takes over the point-to-point calls, if the settings ask for that. Else nothing of them changes.
#pragma once

#include "shim/comm/job.h"
#include "shim/runtime/configuration.h"

namespace venturi::p2p {

/// Collective, whenever the job's configuration is set.
void configure(const Configuration& configuration, const Job& job, bool recording);

/// For a process that opens a session, or makes a communicator on which MPICH's extensions receive.
/// All members of such a communicator come here before they can send on it.
void stop_sending_frames();

/// In MPI_Finalize. From then on no frame is sent.
void finish();

}  // namespace venturi::p2p
