#pragma once

#include <span>
#include <string>

#include "config/report/describe.h"

namespace venturi {

/// The sections as a page, with plots of the report's times and ratios.
std::string report_page(const Report& report, std::span<const Section> sections);

}  // namespace venturi
