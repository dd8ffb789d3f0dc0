// The first exchange in MPI_Init: all ranks must have the library, and the same settings.
#pragma once

#include <optional>
#include <string>

namespace venturi {

/// Stops the job, with one message, if any rank has a `problem` or the ranks' `settings` differ.
/// Returns `name` if all ranks have the same.
std::optional<std::string> compare_settings(const std::string& settings, const std::string& problem,
                                            const std::optional<std::string>& name);

/// Collective, and only after `compare_settings` has shown that all ranks have the library.
std::string text_of_rank_0(std::string text);

}  // namespace venturi
