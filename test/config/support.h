// Settings and files for the tests of config/ and of what builds on it.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "config/settings.h"
#include "test/catch.h"

namespace venturi::test {

using Variables = std::vector<const char*>;

inline Settings settings_of(std::string_view toml, Variables variables = {}) {
  variables.push_back(nullptr);
  return load_settings(variables.data(), toml);
}

inline Settings settings_of_file(const std::string& path) {
  const std::string variable = "VENTURI_POLICY=" + path;
  return load_settings(Variables{variable.c_str(), nullptr}.data());
}

template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

inline void check_has(const std::string& text, std::string_view part) {
  CAPTURE(text, std::string(part));
  CHECK(text.find(part) != std::string::npos);
}

class ScratchFolder {
 public:
  ScratchFolder() { REQUIRE(mkdtemp(path_.data()) != nullptr); }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

  [[nodiscard]] std::string write(const std::string& name, std::string_view content) const {
    std::ofstream(*this / name, std::ios::binary) << content;
    return *this / name;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "venturi-test-XXXXXX";
};

}  // namespace venturi::test
