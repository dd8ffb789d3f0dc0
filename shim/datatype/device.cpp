#include "shim/datatype/device.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <string>
#include <string_view>

namespace venturi {
namespace {

struct HipAttributes {
  int type;
  int device;
  void* device_address;
  void* host_address;
  // More than any release has after those.
  std::array<char, 104> rest;
};

struct Drivers {
  int (*cuda_attribute)(void* value, int attribute, const void* address) = nullptr;
  int (*hip_attributes)(HipAttributes* attributes, const void* address) = nullptr;
  int (*hip_clear_error)() = nullptr;
  /// It tells only of memory in a context that the caller names, and the program's are unknown to
  /// us. So while it is loaded, any address may be a device's.
  bool level_zero = false;
};

template <class Function>
void look_up(const std::string& library, const char* symbol, Function& function) {
  // The handle is kept, so that the function stays loaded.
  void* handle = library.empty() ? nullptr : dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) function = reinterpret_cast<Function>(dlsym(handle, symbol));
}

/// A driver may arrive at any time, so this looks again whenever the program has loaded or unloaded
/// something.
const Drivers& drivers() {
  struct Search {
    unsigned long long changes_seen = 0;
    bool under_way = false;
    std::string cuda;
    std::string hip;
    bool level_zero = false;
  };
  static thread_local unsigned long long changes_seen = 0;
  static thread_local Drivers found;

  Search search{changes_seen};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* data) {
        auto& state = *static_cast<Search*>(data);
        const auto changes = object->dlpi_adds + object->dlpi_subs;
        if (!state.under_way && changes == state.changes_seen) return 1;
        state.under_way = true;
        state.changes_seen = changes;
        const std::string_view path = object->dlpi_name;
        const std::string_view file = path.substr(path.rfind('/') + 1);
        if (file.starts_with("libcuda.so")) state.cuda = path;
        if (file.starts_with("libamdhip64")) state.hip = path;
        if (file.starts_with("libze_loader")) state.level_zero = true;
        return 0;
      },
      &search);
  if (!search.under_way) return found;
  changes_seen = search.changes_seen;
  found.level_zero = search.level_zero;
  look_up(search.cuda, "cuPointerGetAttribute", found.cuda_attribute);
  look_up(search.hip, "hipPointerGetAttributes", found.hip_attributes);
  look_up(search.hip, "hipGetLastError", found.hip_clear_error);
  return found;
}

bool on_cuda_device(const Drivers& driver, const void* address) {
  constexpr int memory_type = 2;
  constexpr unsigned host = 1;
  unsigned type = 0;
  return driver.cuda_attribute != nullptr &&
         driver.cuda_attribute(&type, memory_type, address) == 0 && type > host;
}

bool on_hip_device(const Drivers& driver, const void* address) {
  if (driver.hip_attributes == nullptr) return false;
  HipAttributes attributes{};
  if (driver.hip_attributes(&attributes, address) != 0) {
    // Older releases call ordinary memory an error, which the program must not find later.
    if (driver.hip_clear_error != nullptr) driver.hip_clear_error();
    return false;
  }
  // Type 1 is a device before ROCm 6 and the host since.
  return attributes.type > 1 || (attributes.type == 1 && attributes.host_address == nullptr);
}

}  // namespace

bool device_driver_loaded() {
  const Drivers& driver = drivers();
  return driver.level_zero || driver.cuda_attribute != nullptr || driver.hip_attributes != nullptr;
}

bool is_device_memory(const void* address) {
  const Drivers& driver = drivers();
  return driver.level_zero || on_cuda_device(driver, address) || on_hip_device(driver, address);
}

}  // namespace venturi
