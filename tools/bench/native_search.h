// A short search for the fastest of native MPI's own settings for one call.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace venturi::bench {

/// Times one sample of an entrant; nothing if it gave an error or a wrong result. Entrant 0 is MPI
/// with its default settings.
using TimeEntrant = std::function<std::optional<double>(std::size_t entrant)>;

/// The fastest entrant that never failed, or 0 unless that clearly beats entrant 0. The course of
/// the search depends on the times alone, so ranks that see the same times stay in step.
std::size_t fastest_entrant(std::size_t entrants, const TimeEntrant& time);

}  // namespace venturi::bench
