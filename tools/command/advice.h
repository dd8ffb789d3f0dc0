// The verdict on an observed run, and the tables behind it.
#pragma once

#include <vector>

#include "config/report/describe.h"

namespace venturi {

/// What the run would gain, the one main cause, and the command to type next.
Section verdict_section(const Report& report);

/// The samples, and what each bound would bring.
std::vector<Section> sample_sections(const Report& report);

/// Why no bound applies to data that has no floating share.
inline constexpr std::string_view why_not_floating =
    "the data is sent as MPI_BYTE or as integers, or reduced by an op that must be exact";

}  // namespace venturi
