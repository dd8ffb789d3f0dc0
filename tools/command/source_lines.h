// Finds a caller's function, file and line in the binaries of this machine.
#pragma once

#include <cstdint>
#include <string>

#include "config/report/report.h"

namespace venturi {

/// Its texts are `printable`, and empty where they are unknown.
struct SourceLine {
  /// Demangled.
  std::string symbol;
  /// Such as "remap.cpp:112".
  std::string file_and_line;
};

/// Of the call that returns to `offset`. It reads the module's file, or the debug file that the
/// system has for it, and only if that has the module's build id. It never asks a server.
SourceLine find_source_line(const ModuleReport& module, std::uint64_t offset);

}  // namespace venturi
