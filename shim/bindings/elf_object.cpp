#include "shim/bindings/elf_object.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>

namespace venturi {
namespace {

/// Only a hash table tells how many symbols there are. GNU's ends each chain with an odd word.
std::size_t count_symbols(const std::uint32_t* gnu_hash) {
  const std::uint32_t first_hashed = gnu_hash[1];
  const std::size_t bloom_words = gnu_hash[2] * sizeof(ElfObject::Address) / sizeof(std::uint32_t);
  const std::span buckets(gnu_hash + 4 + bloom_words, gnu_hash[0]);
  std::uint32_t last = buckets.empty() ? 0 : *std::ranges::max_element(buckets);
  if (last < first_hashed) return first_hashed;
  const std::uint32_t* const chains = buckets.data() + buckets.size();
  while (chains[last - first_hashed] % 2 == 0) ++last;
  return last + 1;
}

}  // namespace

ElfObject::ElfObject(const dl_phdr_info& info)
    : name_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

std::vector<ElfObject> ElfObject::all_loaded() {
  std::vector<ElfObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* all) {
        static_cast<std::vector<ElfObject>*>(all)->push_back(ElfObject(*info));
        return 0;
      },
      &objects);
  // This also waits for an object that another thread is still loading.
  std::erase_if(objects, [](ElfObject& object) {
    const char* const name = object.name_.empty() ? nullptr : object.name_.c_str();
    void* const handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return true;
    object.handle_.reset(handle, dlclose);
    object.read_dynamic_section();
    return false;
  });
  dlerror();
  return objects;
}

void ElfObject::read_dynamic_section() {
  const auto dynamic = std::ranges::find(segments_, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (dynamic == segments_.end()) return;
  std::map<std::int64_t, Address> values;
  for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base_ + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    values[entry->d_tag] = entry->d_un.d_ptr;
  }
  // The dynamic linker has added the base, unless the section is read-only.
  const auto table = [&](std::int64_t tag) -> void* {
    const Address value = values[tag];
    if (value == 0) return nullptr;
    return reinterpret_cast<void*>(value < base_ ? base_ + value : value);
  };
  strings_ = static_cast<const char*>(table(DT_STRTAB));
  std::size_t count = 0;
  if (const auto* const hash = static_cast<const std::uint32_t*>(table(DT_HASH))) {
    count = hash[1];
  } else if (const auto* const gnu_hash = static_cast<const std::uint32_t*>(table(DT_GNU_HASH))) {
    count = count_symbols(gnu_hash);
  }
  for (const auto& [start, bytes] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    relocations_.emplace_back(static_cast<const ElfW(Rela)*>(table(start)),
                              values[bytes] / sizeof(ElfW(Rela)));
    // The hash table of an object that defines nothing leaves its imports out.
    for (const ElfW(Rela) & relocation : relocations_.back()) {
      count = std::max<std::size_t>(count, ELF64_R_SYM(relocation.r_info) + 1);
    }
  }
  symbols_ = {static_cast<Symbol*>(table(DT_SYMTAB)), count};
}

bool ElfObject::contains(const void* address) const {
  return std::ranges::any_of(segments_, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<Address>(address) - base_ - segment.p_vaddr < segment.p_memsz;
  });
}

void ElfObject::for_each_slot(const std::function<void(const Symbol&, Address&)>& visit) const {
  for (const auto& table : relocations_) {
    for (const ElfW(Rela) & relocation : table) {
      const std::size_t index = ELF64_R_SYM(relocation.r_info);
      // In the PLT's table an addend is no offset, but a note for the dynamic linker (-z mark-plt).
      const bool has_offset = relocation.r_addend != 0 && &table != &relocations_.back();
      if (index == STN_UNDEF || has_offset) continue;
      visit(symbols_[index], *reinterpret_cast<Address*>(base_ + relocation.r_offset));
    }
  }
}

int ElfObject::protection_at(Address address, Address page_bytes) const {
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

bool ElfObject::store(Address& place, Address value) const {
  const auto page_bytes = static_cast<Address>(sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<Address>(&place);
  void* const page = reinterpret_cast<void*>(address - address % page_bytes);
  const int protection = protection_at(address, page_bytes);
  const bool read_only = (protection & PROT_WRITE) == 0;
  if (protection == PROT_NONE || address % sizeof(Address) != 0) return false;
  if (read_only && mprotect(page, page_bytes, protection | PROT_WRITE) != 0) return false;
  std::atomic_ref(place).store(value);
  return !read_only || mprotect(page, page_bytes, protection) == 0;
}

}  // namespace venturi
