// Values as people type them. Each parser throws a ConfigError that gives the cause, for the
// caller to say where the text came from.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "config/error.h"

namespace venturi {

/// "65536", "1e6", "64KiB", "1.5 MB" or "1m". Every unit is a power of 1024.
std::uint64_t parse_size(std::string_view text);

/// A whole number from 0 to `most`.
std::uint64_t parse_count(std::string_view text, std::uint64_t most);

/// Finite and not negative. Fortran's "1d-4" is understood.
double parse_number(std::string_view text);

bool parse_switch(std::string_view text);

/// The index in `names`, whatever the letter case and with or without "MPI_".
std::size_t parse_name(std::string_view text, std::span<const std::string_view> names);

/// A bit for each of one or more names, which commas or spaces separate.
std::uint32_t parse_names(std::string_view text, std::span<const std::string_view> names);

}  // namespace venturi
