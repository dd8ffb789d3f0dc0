// Messages for the user, on stderr only.
#pragma once

#include <mpi.h>

#include <string_view>

namespace venturi {

/// The rank in MPI_COMM_WORLD or, in a program without one, in the first communicator that we saw.
int job_rank();
void set_job_rank(int rank);

/// Writes whole lines at once, so that those of different ranks do not mix.
void write_lines(std::string_view lines);

/// One line, with "venturi: " in front.
void say(std::string_view message);

/// Where all ranks meet the same fault one `speaks`. The others give it time to end the job, and
/// speak only if it does not.
[[noreturn]] void stop_job(MPI_Comm comm, bool speaks, std::string_view message);

}  // namespace venturi
