// The little that the loader reads of the settings. config/ needs the C++ run-time library.
#pragma once

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace venturi::loader {

/// The variable's value without the blanks around it, or nothing.
inline std::string_view setting(const char* variable) {
  constexpr std::string_view blanks = " \t\r\n";
  const char* text = std::getenv(variable);
  std::string_view value = text == nullptr ? "" : text;
  value.remove_prefix(std::min(value.find_first_not_of(blanks), value.size()));
  value.remove_suffix(value.size() - (value.find_last_not_of(blanks) + 1));
  return value;
}

inline bool setting_is(const char* variable, std::string_view word) {
  const std::string_view value = setting(variable);
  return value.size() == word.size() && strncasecmp(value.data(), word.data(), word.size()) == 0;
}

inline bool is_off() { return setting_is("VENTURI_MODE", "off"); }

inline bool wants_report_or_summary() {
  return !setting("VENTURI_REPORT").empty() || setting_is("VENTURI_LOG", "info") ||
         setting_is("VENTURI_LOG", "trace") || setting_is("VENTURI_MODE", "observe") ||
         setting_is("VENTURI_MODE", "verify");
}

}  // namespace venturi::loader
