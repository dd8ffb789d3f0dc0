#include "shim/bindings/kept_addresses.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "shim/datatype/memory_map.h"

namespace venturi {
namespace {

using Address = std::uintptr_t;

/// A larger mapping is a reservation, such as a sanitizer's, and would take long to look through.
constexpr Address largest_mapping = Address{1} << 36;

std::vector<Mapping> private_mappings() {
  std::vector<Mapping> mappings;
  any_mapping([&](const Mapping& mapping) {
    if (mapping.readable && !mapping.shared && mapping.end - mapping.start <= largest_mapping) {
      mappings.push_back(mapping);
    }
    return false;
  });
  return mappings;
}

class ProcessFile {
 public:
  explicit ProcessFile(const char* path) : descriptor_(open(path, O_RDONLY | O_CLOEXEC)) {}
  ~ProcessFile() {
    if (is_open()) close(descriptor_);
  }
  ProcessFile(const ProcessFile&) = delete;
  ProcessFile& operator=(const ProcessFile&) = delete;

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }

  /// As many as are there. Another thread may have unmapped the rest.
  [[nodiscard]] std::span<const std::uint64_t> read(std::uint64_t offset,
                                                    std::span<std::uint64_t> words) const {
    const ssize_t bytes = pread(descriptor_, words.data(), words.size_bytes(), off_t(offset));
    return words.first(std::max<ssize_t>(bytes, 0) / sizeof(std::uint64_t));
  }

 private:
  int descriptor_;
};

/// By its entry in /proc/self/pagemap: in memory or swapped out, and not a page of a file.
bool is_written(std::uint64_t page) { return page >> 62 != 0 && (page >> 61 & 1) == 0; }

/// The word may be a leftover on a stack, which its thread is using again by now.
[[gnu::no_sanitize_address]] void replace(Address place, const Redirection& redirection) {
  __sync_bool_compare_and_swap(reinterpret_cast<Address*>(place), redirection.from(),
                               redirection.to());
}

}  // namespace

std::string redirect_kept_addresses(std::span<Redirection> redirections,
                                    const std::function<bool(const void*)>& is_spared) {
  const ProcessFile pagemap("/proc/self/pagemap");
  const ProcessFile memory("/proc/self/mem");
  const std::vector<Mapping> mappings = private_mappings();
  if (!pagemap.is_open() || !memory.is_open() || mappings.empty()) {
    return "/proc does not show where the program keeps the addresses of MPI's functions";
  }
  std::ranges::sort(redirections, {}, &Redirection::from);
  // Neither is itself an address that the search would change.
  const Address below_all = redirections.front().from() - 1;
  const Address width = redirections.back().from() - below_all;

  const auto page_bytes = static_cast<Address>(sysconf(_SC_PAGESIZE));
  std::vector<std::uint64_t> page(page_bytes / sizeof(Address));
  const auto redirect_page = [&](Address start, bool writable) {
    for (const std::uint64_t& word : memory.read(start, page)) {
      if (word - below_all > width) continue;
      const auto found = std::ranges::lower_bound(redirections, word, {}, &Redirection::from);
      const Address place = start + (&word - page.data()) * sizeof(Address);
      if (found->from() != word || is_spared(reinterpret_cast<const void*>(place))) continue;
      if (!writable) return false;
      replace(place, *found);
    }
    return true;
  };

  std::vector<std::uint64_t> entries(4096);
  for (const Mapping& mapping : mappings) {
    const Address end = mapping.end / page_bytes;
    for (Address first = mapping.start / page_bytes; first < end; first += entries.size()) {
      const auto wanted = std::span(entries).first(std::min(entries.size(), end - first));
      for (const std::uint64_t& entry : pagemap.read(first * sizeof(std::uint64_t), wanted)) {
        if (is_written(entry) &&
            !redirect_page((first + (&entry - entries.data())) * page_bytes, mapping.writable)) {
          return "the address of one of MPI's functions is kept in memory that cannot be written";
        }
      }
    }
  }
  return {};
}

}  // namespace venturi
