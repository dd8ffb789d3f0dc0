// A loaded library or executable, which stays loaded while this lives.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "shim/loader/dynamic_section.h"

namespace venturi {

class ElfObject : public DynamicSection {
 public:
  static std::vector<ElfObject> all_loaded();

  [[nodiscard]] std::string name() const { return name_.empty() ? "the program" : name_; }

 private:
  ElfObject(const dl_phdr_info& info, std::string name, void* handle);

  std::string name_;
  std::shared_ptr<void> handle_;
};

}  // namespace venturi
