// The dynamic symbols and relocations of a loaded library or executable. Nothing here allocates or
// opens anything, so it also works while the dynamic linker is still loading.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace venturi {

/// The hash of GNU's symbol tables.
constexpr std::uint32_t gnu_hash(std::string_view name) {
  std::uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  return hash;
}

/// Valid while its object is loaded.
class DynamicSection {
 public:
  using Symbol = ElfW(Sym);
  using Address = ElfW(Addr);

  explicit DynamicSection(const dl_phdr_info& object);

  /// Empty for the executable.
  [[nodiscard]] std::string_view loaded_name() const { return loaded_name_; }
  [[nodiscard]] std::span<const ElfW(Phdr)> segments() const { return segments_; }
  [[nodiscard]] Address base() const { return base_; }
  [[nodiscard]] bool contains(const void* address) const;

  /// Those that it defines, and those that it imports.
  [[nodiscard]] std::span<Symbol> symbols() const;
  [[nodiscard]] std::string_view name_of(const Symbol& symbol) const {
    return strings_ + symbol.st_name;
  }

  /// Null if this object does not define `name`.
  [[nodiscard]] Symbol* definition(std::string_view name, std::uint32_t hash) const;
  [[nodiscard]] Symbol* definition(std::string_view name) const {
    return definition(name, gnu_hash(name));
  }

  /// Visits each place where the dynamic linker has put a symbol's address, or will on first use.
  template <class Visit>
  void for_each_slot(Visit visit) const {
    for (const Relocations& table : {data_relocations_, call_relocations_}) {
      for (const ElfW(Rela) & relocation : table) {
        const std::size_t index = ELF64_R_SYM(relocation.r_info);
        // In the PLT's table an addend is no offset, but a note for the dynamic linker (-z
        // mark-plt).
        const bool has_offset =
            relocation.r_addend != 0 && table.data() != call_relocations_.data();
        if (index == STN_UNDEF || has_offset) continue;
        visit(symbols_[index], *reinterpret_cast<Address*>(base_ + relocation.r_offset));
      }
    }
  }

  /// Lets `write` change `bytes` of this object, also where they are read-only. False if the system
  /// refuses.
  template <class Write>
  [[nodiscard]] bool unprotected(std::span<const std::byte> bytes, Write write) const {
    if (!protect(bytes, true)) return false;
    write();
    return protect(bytes, false);
  }
  [[nodiscard]] bool store(Address& place, Address value) const;

 private:
  using Relocations = std::span<const ElfW(Rela)>;

  [[nodiscard]] int protection_at(Address address, Address page_bytes) const;
  [[nodiscard]] bool protect(std::span<const std::byte> bytes, bool for_writing) const;

  const char* loaded_name_;
  Address base_;
  std::span<const ElfW(Phdr)> segments_;
  const char* strings_ = nullptr;
  Symbol* symbols_ = nullptr;
  const std::uint32_t* gnu_table_ = nullptr;
  const std::uint32_t* system_v_table_ = nullptr;
  Relocations data_relocations_;
  Relocations call_relocations_;
};

/// Visits the loaded objects in load order until `holds` is true of one. It must not call dlopen or
/// dlsym, which would invert the dynamic linker's locks.
template <class Predicate>
bool any_loaded_object(Predicate holds) {
  const auto visit = [](dl_phdr_info* object, std::size_t, void* predicate) {
    return (*static_cast<Predicate*>(predicate))(DynamicSection(*object)) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &holds) != 0;
}

template <class Visit>
void for_each_loaded_object(Visit visit) {
  any_loaded_object([&](const DynamicSection& object) {
    visit(object);
    return false;
  });
}

}  // namespace venturi
