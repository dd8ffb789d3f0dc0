#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace venturi {

/// Its text is the whole message for the user, without the "venturi: " in front.
struct ConfigError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Calls `parse`, and puts the name of what it was reading in front of its error.
template <class Parse, class... Arguments>
auto parse_named(std::string_view name, Parse parse, const Arguments&... arguments) {
  try {
    return parse(arguments...);
  } catch (const ConfigError& error) {
    throw ConfigError(std::string(name) + ": " + error.what());
  }
}

}  // namespace venturi
