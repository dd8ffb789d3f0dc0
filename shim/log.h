// Messages for the user, on stderr only.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string_view>

namespace venturi {

/// The rank in MPI_COMM_WORLD or, in a program without one, in the first communicator that we saw.
int job_rank();
void set_job_rank(int rank);

/// Writes whole lines at once, so that those of different ranks do not mix.
void write_lines(std::string_view lines);

/// One line, with "venturi: " in front.
void say(std::string_view message);

/// Where many ranks meet the same fault, one says so at once and the others leave it time to end
/// the job.
enum class Speaker : std::uint8_t { this_rank, another_rank, probably_another_rank };

[[noreturn]] void stop_job(MPI_Comm comm, Speaker speaker, std::string_view message);

}  // namespace venturi
