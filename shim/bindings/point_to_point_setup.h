// Takes over the point-to-point calls, if the settings ask for that. Else nothing of them changes.
#pragma once

#include "shim/comm/job.h"
#include "shim/select/configuration.h"

namespace venturi::p2p {

/// Collective, whenever the job's configuration is set.
void configure(const Configuration& configuration, const Job& job, bool recording);

/// In MPI_Finalize. From then on no frame is sent.
void finish();

}  // namespace venturi::p2p
