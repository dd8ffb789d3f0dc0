#include "shim/sites/module.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

#include "config/text.h"
#include "shim/datatype/memory_map.h"
#include "shim/loader/object_kinds.h"

namespace venturi {
namespace {

Fingerprint contents_of_segment(const DynamicSection& object, const ElfW(Phdr) & segment) {
  return {{reinterpret_cast<const std::byte*>(object.base() + segment.p_vaddr), segment.p_filesz},
          segment.p_offset};
}

/// Empty if the linker wrote none.
Fingerprint build_id_note(const DynamicSection& object) {
  for (const ElfW(Phdr) & segment : object.segments()) {
    if (segment.p_type != PT_NOTE) continue;
    const auto [notes, file_offset] = contents_of_segment(object, segment);
    if (!object.contains(notes.data())) continue;
    const std::size_t step = segment.p_align == 8 ? 8 : 4;
    const auto padded = [step](std::size_t end) { return (end + step - 1) / step * step; };
    ElfW(Nhdr) note{};
    for (std::size_t at = 0; at + sizeof note <= notes.size();) {
      std::memcpy(&note, &notes[at], sizeof note);
      const std::size_t value = padded(at + sizeof note + note.n_namesz);
      if (value + note.n_descsz > notes.size()) break;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
          std::memcmp(&notes[at + sizeof note], ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
        return {notes.subspan(value, note.n_descsz), file_offset + value};
      }
      at = padded(value + note.n_descsz);
    }
  }
  return {};
}

/// Without the ELF header, which may share the segment, and which `strip` changes.
Fingerprint code_of(const DynamicSection& object) {
  for (const ElfW(Phdr) & segment : object.segments()) {
    if (segment.p_type != PT_LOAD || (~segment.p_flags & (PF_R | PF_X)) != 0) continue;
    const auto [code, file_offset] = contents_of_segment(object, segment);
    const std::size_t header = file_offset == 0 ? std::min(sizeof(ElfW(Ehdr)), code.size()) : 0;
    return {code.subspan(header), file_offset + header};
  }
  return {};
}

/// Policies store it, so it may never change: FNV-1a on words, with the upper half folded in.
[[gnu::no_sanitize_address]] std::uint64_t hash_of_code(std::span<const std::byte> code) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (std::size_t at = 0; at + 8 <= code.size(); at += 8) {
    std::uint64_t word = 0;
    __builtin_memcpy(&word, code.data() + at, sizeof word);
    hash = (hash ^ word) * 0x100000001b3;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace

// A library goes by the name that it was loaded under, which outlasts its minor versions. The
// dynamic linker has no name for the executable.
Module::Module(const DynamicSection& object) : object_(object) {
  const std::string loaded =
      object.loaded_name().empty() ? file() : std::string(object.loaded_name());
  name_ = printable(loaded.substr(loaded.rfind('/') + 1));
}

bool Module::is_part_of_mpi() const {
  return contains(reinterpret_cast<const void*>(&build_id_note)) || is_venturi(object_) ||
         object_.definition("pmpi_barrier_") != nullptr ||
         object_.definition("pmpi_barrier_f08_") != nullptr ||
         object_.definition("pmpir_barrier_f08_") != nullptr;
}

// The name that it was loaded under may be relative to a directory that the program has left.
std::string Module::file() const {
  std::string path(object_.loaded_name());
  if (path.starts_with('/')) return path;
  if (path.empty()) path = program_invocation_name;
  any_mapping([&](const Mapping& mapping) {
    const bool is_own =
        mapping.inode != 0 && contains(reinterpret_cast<const void*>(mapping.start));
    if (is_own) path = mapping.path;
    return is_own;
  });
  return path;
}

std::string Module::path() const { return printable(file()); }

const std::string& Module::build_id() {
  if (build_id_) return *build_id_;
  std::string digits;
  for (const std::byte byte : build_id_note(object_).loaded) {
    digits += fmt::format("{:02x}", std::to_integer<unsigned>(byte));
  }
  if (digits.empty()) digits = fmt::format("{:016x}", hash_of_code(code_of(object_).loaded));
  return build_id_.emplace(digits);
}

Caller Module::caller_at(std::uintptr_t return_address) {
  return {name_, build_id(), return_address - object_.base()};
}

std::vector<std::string> Module::symbols_of(const Caller& caller) {
  if (!functions_) {
    const Fingerprint note = build_id_note(object_);
    functions_.emplace(object_, file(), note.loaded.empty() ? code_of(object_) : note);
  }
  // A call that ends its function returns to the first byte of the next.
  return functions_->names_at(caller.offset - 1);
}

}  // namespace venturi
