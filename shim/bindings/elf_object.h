// The dynamic symbols and relocations of a loaded library or executable.
#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace venturi {

class ElfObject {
 public:
  using Symbol = ElfW(Sym);
  using Address = ElfW(Addr);

  /// They stay loaded while the result lives.
  static std::vector<ElfObject> all_loaded();

  [[nodiscard]] std::string name() const { return name_.empty() ? "the program" : name_; }
  [[nodiscard]] Address base() const { return base_; }
  [[nodiscard]] bool contains(const void* address) const;

  /// Those that it defines, and those that it imports.
  [[nodiscard]] std::span<Symbol> symbols() const { return symbols_; }
  [[nodiscard]] std::string_view name_of(const Symbol& symbol) const {
    return strings_ + symbol.st_name;
  }

  /// Visits each place where the dynamic linker has put a symbol's address, or will on first use.
  void for_each_slot(const std::function<void(const Symbol&, Address& slot)>& visit) const;

  /// Stores into this object's memory, also where that is read-only. False if the system refuses.
  [[nodiscard]] bool store(Address& place, Address value) const;

 private:
  explicit ElfObject(const dl_phdr_info& info);
  void read_dynamic_section();
  [[nodiscard]] int protection_at(Address address, Address page_bytes) const;

  std::string name_;
  Address base_;
  std::span<const ElfW(Phdr)> segments_;
  std::shared_ptr<void> handle_;
  const char* strings_ = nullptr;
  std::span<Symbol> symbols_;
  std::vector<std::span<const ElfW(Rela)>> relocations_;
};

}  // namespace venturi
