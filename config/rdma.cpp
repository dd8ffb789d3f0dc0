#include "config/rdma.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string>

namespace venturi {
namespace {

template <class Predicate>
bool any_path(const std::string& pattern, Predicate holds) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freed_at_end(&found, globfree);
  return glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0 &&
         std::ranges::any_of(std::span(found.gl_pathv, found.gl_pathc), holds);
}

/// The file says "4: ACTIVE". Many Ethernet adapters list a port that is down.
bool is_active(const char* state_path) {
  std::string number;
  std::string state;
  std::ifstream(state_path) >> number >> state;
  return state == "ACTIVE";
}

bool has_active_port(const std::string& adapter) {
  return any_path("/sys/class/infiniband/" + adapter + "/ports/*/state", is_active);
}

/// A file /dev/infiniband/uverbsN leads to any adapter that is used through verbs.
bool is_active_verbs_device(const std::string& device) {
  return any_path("/sys/class/infiniband_verbs/" + device + "/ibdev", [](const char* path) {
    std::string adapter;
    return std::ifstream(path) >> adapter && has_active_port(adapter);
  });
}

bool is_rdma_descriptor(const char* descriptor) {
  std::error_code closed_meanwhile;
  const std::filesystem::path file = std::filesystem::read_symlink(descriptor, closed_meanwhile);
  const std::string device = file.filename();
  if (device.starts_with("uverbs")) return is_active_verbs_device(device);
  // Slingshot and Omni-Path have device files of their own.
  return file.parent_path().filename() == "dev" &&
         (device.starts_with("cxi") || device.starts_with("hfi1"));
}

}  // namespace

bool uses_rdma_device() { return any_path("/proc/self/fd/*", is_rdma_descriptor); }

bool has_rdma_device() {
  return has_active_port("*") || any_path("/sys/class/cxi/cxi*", [](const char*) { return true; });
}

}  // namespace venturi
