// The names by which a rule's key `program` knows a process.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace venturi {

/// Both names are `printable`, without a directory. A job has only those that all its ranks share.
struct Program {
  std::optional<std::string> executable;
  /// The script or module that the executable interprets.
  std::optional<std::string> script;
  /// What started this process, for a shell, without the program's own arguments.
  std::string command;

  /// As reports give it.
  [[nodiscard]] std::string name() const { return script.value_or(executable.value_or("")); }
};

/// Whether the executable runs whichever script it is given, as python3 does.
bool is_interpreter(std::string_view executable);

/// `words` start with the executable. `started` is the file that was given to `execve`, which
/// differs from the executable if it starts with `#!`.
Program program_of(std::span<const std::string> words, std::string_view started);

const Program& this_program();

}  // namespace venturi
