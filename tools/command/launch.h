// Finding the installed files, and starting a program with the library preloaded.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace venturi {

bool is_set(const char* variable);
void set_variable(const std::string& name, const std::string& value);

/// A file of this installation, wherever that has been moved: `installed` is relative to the
/// library directory ("venturi/venturi-bench-mpich"), `built` to the build directory.
std::optional<std::filesystem::path> find_own_file(const std::filesystem::path& installed,
                                                   const std::filesystem::path& built);

/// libventuri.so.
std::filesystem::path find_library();

/// Checks the settings, and replaces this process with `command`, the library preloaded.
[[noreturn]] void exec_preloaded(const std::vector<std::string>& command);

}  // namespace venturi
