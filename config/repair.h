// What the writer of a line that is not TOML probably meant.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace venturi {

/// The key that a variable or a flag stands for: `abs_error` for `export VENTURI_ABS_ERROR`.
std::string plain_key(std::string_view key);

struct Repair {
  /// What was wrong, such as "this value needs quotes".
  std::string cause;
  std::string key;
  /// The whole assignment. It may still not be TOML, or not be accepted.
  std::string line;
};

/// Readings of the line as an assignment, the least changed first.
std::vector<Repair> repairs_of(std::string_view line);

/// For a line that no repair mends, such as one in a list of several lines. May be empty.
std::string syntax_hint(std::string_view line);

}  // namespace venturi
