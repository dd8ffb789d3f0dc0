#pragma once

#include <span>
#include <string>

#include "shim/report/describe.h"

namespace venturi {

/// How every page starts.
inline constexpr std::string_view html_start =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"generator\" content=\"venturi report\">\n";

/// One page with plots that needs no other file and no script.
std::string html_page(const Report& report, std::span<const Section> sections);

}  // namespace venturi
