#pragma once

#include <stdexcept>

namespace venturi {

/// Its text is the whole message for the user, without the "venturi: " in front.
struct ConfigError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace venturi
