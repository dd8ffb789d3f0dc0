// Which function of a module holds an address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "shim/loader/dynamic_section.h"

namespace venturi {

/// Bytes by which a module's file is known to be the one that was loaded.
struct Fingerprint {
  std::span<const std::byte> loaded;
  std::uint64_t file_offset = 0;
};

/// From the file's full symbol table, or from the dynamic symbols if the file is stripped, replaced
/// or gone. Valid while the module is loaded.
class FunctionTable {
 public:
  FunctionTable(const DynamicSection& object, const std::string& path, Fingerprint fingerprint);

  /// The demangled names of the function whose own code includes `offset`, exported ones first.
  [[nodiscard]] std::vector<std::string> names_at(std::uint64_t offset) const;

 private:
  struct Function {
    std::uint64_t start;
    std::uint64_t size;
    const char* name;
    bool is_local;
  };

  void add(const DynamicSection::Symbol& symbol, const char* name);
  void add_from_file(std::span<const std::byte> file);

  /// Keeps the file mapped, since the names are in it.
  std::shared_ptr<void> file_;
  /// By their start.
  std::vector<Function> functions_;
};

}  // namespace venturi
