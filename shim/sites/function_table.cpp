#include "shim/sites/function_table.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <iterator>
#include <system_error>
#include <utility>

#include "algorithms/engine/signals_blocked.h"
#include "config/place.h"

namespace venturi {
namespace {

/// Empty if it cannot be read. `owner` keeps it mapped.
std::span<const std::byte> map_whole_file(const std::string& path, std::shared_ptr<void>& owner) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return {};
  struct stat status {};
  const std::size_t size = fstat(descriptor, &status) == 0 ? status.st_size : 0;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (start == MAP_FAILED) return {};
  owner.reset(start, [size](void* mapped) { munmap(mapped, size); });
  return {static_cast<const std::byte*>(start), size};
}

/// Empty unless the file holds them all. The dynamic linker has not checked these parts of it.
template <class Entry>
std::span<const Entry> entries_in(std::span<const std::byte> file, std::uint64_t offset,
                                  std::uint64_t count) {
  if (offset > file.size() || offset % alignof(Entry) != 0 ||
      count > (file.size() - offset) / sizeof(Entry)) {
    return {};
  }
  return {reinterpret_cast<const Entry*>(file.data() + offset), count};
}

/// The demangler takes about 70 bytes of stack for each character, which a user-level thread lacks.
std::string demangled_on_own_stack(const std::string& symbol) try {
  if (!symbol.starts_with("_Z")) return demangled(symbol);
  const SignalsBlocked blocked;
  return std::async(std::launch::async, demangled, symbol).get();
} catch (const std::system_error&) {
  return {};
}

}  // namespace

FunctionTable::FunctionTable(const DynamicSection& object, const std::string& path,
                             Fingerprint fingerprint) {
  const std::span<const std::byte> file = map_whole_file(path, file_);
  const auto stored =
      entries_in<std::byte>(file, fingerprint.file_offset, fingerprint.loaded.size());
  if (!stored.empty() && std::ranges::equal(stored, fingerprint.loaded)) add_from_file(file);
  if (functions_.empty()) file_.reset();
  // A full table may have been stripped in part.
  for (const DynamicSection::Symbol& symbol : object.symbols()) {
    add(symbol, object.name_of(symbol).data());
  }
  std::ranges::stable_sort(functions_, {},
                           [](const Function& f) { return std::pair(f.start, f.is_local); });
}

void FunctionTable::add(const DynamicSection::Symbol& symbol, const char* name) {
  if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
      symbol.st_size > 0) {
    functions_.push_back(
        {symbol.st_value, symbol.st_size, name, ELF64_ST_BIND(symbol.st_info) == STB_LOCAL});
  }
}

void FunctionTable::add_from_file(std::span<const std::byte> file) {
  const auto header = entries_in<ElfW(Ehdr)>(file, 0, 1);
  if (header.empty()) return;
  const auto sections = entries_in<ElfW(Shdr)>(file, header[0].e_shoff, header[0].e_shnum);
  const auto table = std::ranges::find(sections, ElfW(Word){SHT_SYMTAB}, &ElfW(Shdr)::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return;
  const auto names =
      entries_in<char>(file, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  if (names.empty() || names.back() != '\0') return;
  using Symbol = DynamicSection::Symbol;
  for (const Symbol& symbol :
       entries_in<Symbol>(file, table->sh_offset, table->sh_size / sizeof(Symbol))) {
    if (symbol.st_name < names.size()) add(symbol, &names[symbol.st_name]);
  }
}

std::vector<std::string> FunctionTable::names_at(std::uint64_t offset) const {
  const auto after = std::ranges::upper_bound(functions_, offset, {}, &Function::start);
  if (after == functions_.begin()) return {};
  std::vector<std::string> symbols;
  const auto first =
      std::ranges::lower_bound(functions_, std::prev(after)->start, {}, &Function::start);
  for (const Function& alias : std::span(first, after)) {
    if (offset - alias.start < alias.size && std::ranges::count(symbols, alias.name) == 0) {
      symbols.emplace_back(alias.name);
    }
  }
  for (std::string& symbol : symbols) symbol = demangled_on_own_stack(symbol);
  return symbols;
}

}  // namespace venturi
