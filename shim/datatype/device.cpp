#include "shim/datatype/device.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdint>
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

/// The head of hsa_amd_pointer_info_t. The runtime fills in only `size` bytes.
struct HsaPointerInfo {
  std::uint32_t size = sizeof(HsaPointerInfo);
  int type = 0;
  void* agent_address = nullptr;
  void* host_address = nullptr;
  std::size_t bytes = 0;
  void* user_data = nullptr;
  std::uint64_t owner = 0;
};

/// CUDA and HSA can map memory that only a device may access, even if it lies in the host. Their
/// pointer queries then say "host", or nothing.
struct VirtualMemory {
  int (*retain_handle)(std::uint64_t* handle, const void* address) = nullptr;
  int (*release_handle)(std::uint64_t handle) = nullptr;

  [[nodiscard]] bool maps(const void* address) const {
    std::uint64_t handle = 0;
    if (retain_handle == nullptr || retain_handle(&handle, address) != 0) return false;
    release_handle(handle);
    return true;
  }
};

struct Drivers {
  int (*cuda_attribute)(void* value, int attribute, const void* address) = nullptr;
  VirtualMemory cuda_virtual_memory;
  int (*hsa_pointer_info)(const void* address, HsaPointerInfo* info, void* allocate, void* count,
                          void* agents) = nullptr;
  int (*hsa_agent_info)(std::uint64_t agent, int attribute, void* value) = nullptr;
  VirtualMemory hsa_virtual_memory;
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
    std::string hsa;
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
        if (file.starts_with("libhsa-runtime64")) state.hsa = path;
        if (file.starts_with("libze_loader")) state.level_zero = true;
        return 0;
      },
      &search);
  if (!search.under_way) return found;
  changes_seen = search.changes_seen;
  found.level_zero = search.level_zero;
  look_up(search.cuda, "cuPointerGetAttribute", found.cuda_attribute);
  look_up(search.cuda, "cuMemRetainAllocationHandle", found.cuda_virtual_memory.retain_handle);
  look_up(search.cuda, "cuMemRelease", found.cuda_virtual_memory.release_handle);
  look_up(search.hsa, "hsa_amd_pointer_info", found.hsa_pointer_info);
  look_up(search.hsa, "hsa_agent_get_info", found.hsa_agent_info);
  look_up(search.hsa, "hsa_amd_vmem_retain_alloc_handle", found.hsa_virtual_memory.retain_handle);
  look_up(search.hsa, "hsa_amd_vmem_handle_release", found.hsa_virtual_memory.release_handle);
  look_up(search.hip, "hipPointerGetAttributes", found.hip_attributes);
  look_up(search.hip, "hipGetLastError", found.hip_clear_error);
  return found;
}

bool on_cuda_device(const Drivers& driver, const void* address) {
  constexpr int memory_type = 2;
  constexpr int memory_pool = 17;
  constexpr unsigned host = 1;
  if (driver.cuda_attribute == nullptr) return false;
  unsigned type = 0;
  if (driver.cuda_attribute(&type, memory_type, address) != 0) type = 0;
  if (type > host || driver.cuda_virtual_memory.maps(address)) return true;
  // A pool in the host's memory may be closed to the host too.
  void* pool = nullptr;
  return type == host &&
         driver.cuda_attribute(static_cast<void*>(&pool), memory_pool, address) == 0 &&
         pool != nullptr;
}

/// OpenMP offloading on ROCm uses this runtime without HIP.
bool on_hsa_device(const Drivers& driver, const void* address) {
  enum : std::uint8_t { unknown = 0, allocated = 1, locked_host_memory = 2 };
  constexpr int device_type = 17;
  constexpr int cpu = 0;
  if (driver.hsa_pointer_info == nullptr) return false;
  HsaPointerInfo info;
  if (driver.hsa_pointer_info(address, &info, nullptr, nullptr, nullptr) != 0 ||
      info.type == unknown) {
    return driver.hsa_virtual_memory.maps(address);
  }
  if (info.type != allocated) return info.type != locked_host_memory;
  int owner = cpu;
  return driver.hsa_agent_info == nullptr ||
         driver.hsa_agent_info(info.owner, device_type, &owner) != 0 || owner != cpu;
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
  return driver.level_zero || driver.cuda_attribute != nullptr ||
         driver.hip_attributes != nullptr || driver.hsa_pointer_info != nullptr;
}

bool is_device_memory(const void* address) {
  const Drivers& driver = drivers();
  return driver.level_zero || on_cuda_device(driver, address) || on_hip_device(driver, address) ||
         on_hsa_device(driver, address);
}

}  // namespace venturi
