#include "shim/loader/dynamic_section.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace venturi {
namespace {

using Address = DynamicSection::Address;

/// A DT_GNU_HASH table. The symbols of a bucket are adjacent, and its last has an odd chain word.
struct GnuTable {
  explicit GnuTable(const std::uint32_t* header)
      : first_hashed(header[1]),
        bloom_shift(header[3]),
        bloom(reinterpret_cast<const Address*>(header + 4), header[2]),
        buckets(reinterpret_cast<const std::uint32_t*>(bloom.data() + bloom.size()), header[0]) {}

  [[nodiscard]] std::uint32_t chain_word(std::uint32_t symbol) const {
    return (buckets.data() + buckets.size())[symbol - first_hashed];
  }

  [[nodiscard]] bool may_hold(std::uint32_t hash) const {
    constexpr std::uint32_t bits = 8 * sizeof(Address);
    if (bloom.empty() || buckets.empty()) return false;
    const Address word = bloom[hash / bits & (bloom.size() - 1)];
    return (word >> hash % bits & word >> (hash >> bloom_shift) % bits & 1) != 0;
  }

  [[nodiscard]] std::size_t count_symbols() const {
    std::uint32_t last = buckets.empty() ? 0 : *std::ranges::max_element(buckets);
    if (last == 0 || last < first_hashed) return first_hashed;
    while (chain_word(last) % 2 == 0) ++last;
    return last + 1;
  }

  std::uint32_t first_hashed;
  std::uint32_t bloom_shift;
  std::span<const Address> bloom;
  std::span<const std::uint32_t> buckets;
};

}  // namespace

DynamicSection::DynamicSection(const dl_phdr_info& object)
    : loaded_name_(object.dlpi_name),
      base_(object.dlpi_addr),
      segments_(object.dlpi_phdr, object.dlpi_phnum) {
  const auto dynamic = std::ranges::find(segments_, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (dynamic == segments_.end()) return;
  const auto value_of = [&](std::int64_t tag) -> Address {
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base_ + dynamic->p_vaddr);
    while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_ptr : 0;
  };
  // The dynamic linker has added the base, unless the section is read-only.
  const auto table = [&](std::int64_t tag) -> void* {
    const Address value = value_of(tag);
    if (value == 0) return nullptr;
    return reinterpret_cast<void*>(value < base_ ? base_ + value : value);
  };
  const auto relocations = [&](std::int64_t start, std::int64_t bytes) {
    return Relocations(static_cast<const ElfW(Rela)*>(table(start)),
                       value_of(bytes) / sizeof(ElfW(Rela)));
  };
  strings_ = static_cast<const char*>(table(DT_STRTAB));
  symbols_ = static_cast<Symbol*>(table(DT_SYMTAB));
  gnu_table_ = static_cast<const std::uint32_t*>(table(DT_GNU_HASH));
  system_v_table_ = static_cast<const std::uint32_t*>(table(DT_HASH));
  // Those that name no symbol come first, and are most.
  data_relocations_ = relocations(DT_RELA, DT_RELASZ).subspan(value_of(DT_RELACOUNT));
  call_relocations_ = relocations(DT_JMPREL, DT_PLTRELSZ);
}

bool DynamicSection::contains(const void* address) const {
  return std::ranges::any_of(segments_, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<Address>(address) - base_ - segment.p_vaddr < segment.p_memsz;
  });
}

std::span<DynamicSection::Symbol> DynamicSection::symbols() const {
  if (system_v_table_ != nullptr) return {symbols_, system_v_table_[1]};
  std::size_t count = gnu_table_ == nullptr ? 0 : GnuTable(gnu_table_).count_symbols();
  // The hash table of an object that defines nothing leaves its imports out.
  for_each_slot([&](const Symbol& symbol, Address&) {
    count = std::max<std::size_t>(count, &symbol - symbols_ + 1);
  });
  return {symbols_, count};
}

DynamicSection::Symbol* DynamicSection::definition(std::string_view name,
                                                   std::uint32_t hash) const {
  const auto is_wanted = [&](const Symbol& symbol) {
    return symbol.st_shndx != SHN_UNDEF && name_of(symbol) == name;
  };
  if (gnu_table_ == nullptr) {
    const std::span<Symbol> all = symbols();
    const auto found = std::ranges::find_if(all, is_wanted);
    return found == all.end() ? nullptr : &*found;
  }
  const GnuTable table(gnu_table_);
  if (!table.may_hold(hash)) return nullptr;
  for (std::uint32_t index = table.buckets[hash % table.buckets.size()]; index != 0; ++index) {
    const std::uint32_t word = table.chain_word(index);
    if ((word | 1) == (hash | 1) && is_wanted(symbols_[index])) return &symbols_[index];
    if (word % 2 != 0) break;
  }
  return nullptr;
}

int DynamicSection::protection_at(Address address, Address page_bytes) const {
  int protection = PROT_NONE;
  for (const ElfW(Phdr) & segment : segments_) {
    const Address start = base_ + segment.p_vaddr;
    const Address end = start + segment.p_memsz;
    if (address < start || address >= end) continue;
    // Only the pages that end within it are protected.
    if (segment.p_type == PT_GNU_RELRO && address < end - end % page_bytes) return PROT_READ;
    if (segment.p_type != PT_LOAD) continue;
    protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                 ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  }
  return protection;
}

bool DynamicSection::protect(std::span<const std::byte> bytes, bool for_writing) const {
  const auto page_bytes = static_cast<Address>(getpagesize());
  const auto start = reinterpret_cast<Address>(bytes.data());
  const int protection = protection_at(start, page_bytes);
  if (protection == PROT_NONE) return false;
  if ((protection & PROT_WRITE) != 0) return true;
  return mprotect(reinterpret_cast<void*>(start - start % page_bytes),
                  start % page_bytes + bytes.size(),
                  for_writing ? protection | PROT_WRITE : protection) == 0;
}

bool DynamicSection::store(Address& place, Address value) const {
  return reinterpret_cast<Address>(&place) % sizeof(Address) == 0 &&
         unprotected(std::as_bytes(std::span(&place, 1)),
                     [&] { std::atomic_ref(place).store(value); });
}

}  // namespace venturi
