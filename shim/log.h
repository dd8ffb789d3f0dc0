// Messages for the user, on stderr only.
#pragma once

#include <string_view>

namespace venturi {

/// The rank in MPI_COMM_WORLD.
int job_rank();

/// Writes whole lines at once, so that those of different ranks do not mix.
void write_lines(std::string_view lines);

/// One line, with "venturi: " in front.
void say(std::string_view message);

/// Ranks that know of the fault but leave the message to another pass none, and wait for the end.
[[noreturn]] void stop_job(std::string_view message);

}  // namespace venturi
