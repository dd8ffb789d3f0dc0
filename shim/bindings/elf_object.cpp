#include "shim/bindings/elf_object.h"

#include <dlfcn.h>

#include <utility>

namespace venturi {

ElfObject::ElfObject(const dl_phdr_info& info, std::string name, void* handle)
    : DynamicSection(info), name_(std::move(name)), handle_(handle, dlclose) {}

std::vector<ElfObject> ElfObject::all_loaded() {
  using Listed = std::vector<std::pair<dl_phdr_info, std::string>>;
  Listed listed;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* all) {
        static_cast<Listed*>(all)->emplace_back(*info, info->dlpi_name);
        return 0;
      },
      &listed);
  std::vector<ElfObject> objects;
  for (const auto& [info, name] : listed) {
    // This also waits for an object that another thread is still loading.
    void* const handle = dlopen(name.empty() ? nullptr : name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle != nullptr) objects.push_back(ElfObject(info, name, handle));
  }
  dlerror();
  return objects;
}

}  // namespace venturi
