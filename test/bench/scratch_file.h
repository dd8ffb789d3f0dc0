#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "test/catch.h"

namespace venturi::bench {

class ScratchFile {
 public:
  explicit ScratchFile(std::string_view content) {
    close(mkstemp(path_.data()));
    std::ofstream(path_, std::ios::binary) << content;
  }
  ~ScratchFile() { unlink(path_.c_str()); }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "venturi-XXXXXX";
};

/// Catch2's two versions name their substring matchers differently.
inline auto mentions(const std::string& part) {
  return Catch::Matchers::Predicate<std::string>(
      [part](const std::string& text) { return text.find(part) != std::string::npos; }, part);
}

}  // namespace venturi::bench
