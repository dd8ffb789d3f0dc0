#include "tools/command/source_lines.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>

#include "config/place.h"
#include "config/text.h"

namespace venturi {
namespace {

/// Loaded on demand, because `venturi run` starts every rank, on nodes that need not have libdw.
class Libdw {
  template <class Function>
  Function* find(const char* name) {
    void* const address = library_ == nullptr ? nullptr : dlsym(library_, name);
    is_complete = is_complete && address != nullptr;
    return reinterpret_cast<Function*>(address);
  }

  void* library_ = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);

 public:
  bool is_complete = true;
#define VENTURI_FIND(name) find<decltype(name)>(#name)
  decltype(&dwfl_begin) begin = VENTURI_FIND(dwfl_begin);
  decltype(&dwfl_end) end = VENTURI_FIND(dwfl_end);
  decltype(&dwfl_report_elf) report_elf = VENTURI_FIND(dwfl_report_elf);
  decltype(&dwfl_report_end) report_end = VENTURI_FIND(dwfl_report_end);
  decltype(&dwfl_module_getelf) module_getelf = VENTURI_FIND(dwfl_module_getelf);
  decltype(&dwfl_module_build_id) module_build_id = VENTURI_FIND(dwfl_module_build_id);
  decltype(&dwfl_module_addrname) module_addrname = VENTURI_FIND(dwfl_module_addrname);
  decltype(&dwfl_module_getsrc) module_getsrc = VENTURI_FIND(dwfl_module_getsrc);
  decltype(&dwfl_lineinfo) lineinfo = VENTURI_FIND(dwfl_lineinfo);
#undef VENTURI_FIND
};

/// libdw's own ways to find further files would ask a debuginfod server.
constexpr Dwfl_Callbacks no_further_files{.find_elf = [](auto...) { return -1; },
                                          .find_debuginfo = [](auto...) { return -1; },
                                          .section_address = [](auto...) { return -1; }};

std::string build_id_of(const Libdw& libdw, Dwfl_Module* module) {
  GElf_Addr unused = 0;
  const unsigned char* bytes = nullptr;
  if (libdw.module_getelf(module, &unused) == nullptr) return {};
  const int size = std::max(libdw.module_build_id(module, &bytes, &unused), 0);
  return fmt::format("{:02x}", fmt::join(std::span(bytes, std::size_t(size)), ""));
}

void fill_from(const std::string& path, const std::string& build_id, std::uint64_t address,
               SourceLine& found) {
  static const Libdw libdw;
  std::error_code absent;
  if (!libdw.is_complete || !std::filesystem::is_regular_file(path, absent)) return;
  const std::unique_ptr<Dwfl, decltype(libdw.end)> session(libdw.begin(&no_further_files),
                                                           libdw.end);
  if (!session) return;
  Dwfl_Module* const module = libdw.report_elf(session.get(), "", path.c_str(), -1, 0, true);
  libdw.report_end(session.get(), nullptr, nullptr);
  if (module == nullptr || build_id_of(libdw, module) != build_id) return;

  if (const char* symbol = libdw.module_addrname(module, address)) found.symbol = demangled(symbol);
  int line = 0;
  Dwfl_Line* const entry = libdw.module_getsrc(module, address);
  const char* const file =
      entry == nullptr ? nullptr : libdw.lineinfo(entry, nullptr, &line, nullptr, nullptr, nullptr);
  if (file == nullptr || line <= 0) return;
  found.file_and_line =
      fmt::format("{}:{}", printable(std::filesystem::path(file).filename().string()), line);
}

}  // namespace

SourceLine find_source_line(const ModuleReport& module, std::uint64_t offset) {
  SourceLine found;
  const std::string& id = module.build_id;
  if (id.size() < 3 || id.find_first_not_of("0123456789abcdef") != std::string::npos) return found;
  for (const std::string& path :
       {unescaped(module.path),
        fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2))}) {
    if (found.file_and_line.empty()) fill_from(path, id, offset - 1, found);
  }
  return found;
}

}  // namespace venturi
