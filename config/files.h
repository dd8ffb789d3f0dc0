// Reading a user's text file, and writing one so that a failure loses nothing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace venturi {

/// A regular file of at most `limit` bytes; never waits on a pipe. Throws ConfigError, which calls
/// the file a `what`, such as "policy".
std::string read_text_file(const std::string& path, std::string_view what, std::size_t limit);

/// The first few kilobytes of a file that `write_problem` accepts; empty if there is none.
std::string file_start(const std::string& path);

/// Why `replace_file` would fail; empty if it would not. Changes nothing.
std::string write_problem(const std::string& path);

/// Readers see the old file or the whole new one. A symbolic link is followed, and /dev/null
/// discards the text; anything else but a regular file is refused. Throws std::runtime_error.
void replace_file(const std::string& path, std::string_view text);

}  // namespace venturi
