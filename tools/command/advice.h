// The verdict on an observed run, and the tables behind it.
#pragma once

#include <string>
#include <vector>

#include "config/report/describe.h"

namespace venturi {

/// What the run would gain, the one main cause, and the command to type next.
Section verdict_section(const Report& report);

/// The samples, and what each bound would bring.
std::vector<Section> sample_sections(const Report& report);

/// Whether the ranks wait for the network or for each other. Empty if the report does not tell.
std::string waiting_sentence(const Report& report);

}  // namespace venturi
