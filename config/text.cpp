#include "config/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <numeric>
#include <optional>
#include <vector>

namespace venturi {
namespace {

constexpr std::array<std::string_view, 7> size_units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
constexpr std::size_t longest_quotation = 80;

/// The length of the first character, or zero if it is not UTF-8 or would disturb a terminal.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 5> smallest{0, 0, 0xa0, 0x800, 0x10000};
  const bool valid =
      code >= smallest.at(length) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return valid && !reorders ? length : 0;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

bool abbreviates(std::string_view word, std::string_view candidate) {
  return word.size() >= 3 && candidate.starts_with(word);
}

constexpr std::size_t escape_length = 4;

/// The byte of the `\xNN` that `text` starts with.
std::optional<char> leading_escape(std::string_view text) {
  if (text.size() < escape_length || !text.starts_with("\\x")) return std::nullopt;
  unsigned char byte = 0;
  const char* const end = text.data() + escape_length;
  if (std::from_chars(text.data() + 2, end, byte, 16).ptr != end) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    result += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (special.find(text.front()) != std::string_view::npos || leading_escape(text)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      result += text.front();
    }
  }
  return printable(result);
}

std::string unescaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::optional<char> byte = leading_escape(text);
    result += byte.value_or(text.front());
    text.remove_prefix(byte ? escape_length : 1);
  }
  return result;
}

std::string toml_string(std::string_view text) {
  const std::string shown = printable(text);
  // In single quotes a regular expression looks as it was typed.
  if (shown.find('\\') != std::string::npos && shown.find('\'') == std::string::npos) {
    return '\'' + shown + '\'';
  }
  std::string result = "\"";
  for (const char c : shown) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

std::string join_words(const std::vector<std::string>& words) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  std::string line;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), is_plain);
    std::string inside;
    for (const char c : word) inside += c == '\'' ? "'\\''" : std::string(1, c);
    line += (line.empty() ? "" : " ") + (plain ? word : '\'' + inside + '\'');
  }
  return printable(line);
}

std::string in_quotes(std::string_view text) {
  return fmt::format("\"{}{}\"", printable(text.substr(0, longest_quotation)),
                     text.size() > longest_quotation ? "..." : "");
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!trim(piece).empty()) pieces.push_back(trim(piece));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::string canonical(std::string_view name) {
  std::string result(trim(name));
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if (c == '-' || c == ' ') c = '_';
  }
  return result;
}

std::string upper_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  word = word.substr(0, longest_quotation);
  // An abbreviation is nearer than its many missing letters suggest.
  const auto distance = [word](std::string_view candidate) {
    const std::size_t edits = edit_distance(word, candidate);
    return std::pair(abbreviates(word, candidate) ? std::min<std::size_t>(edits, 1) : edits, edits);
  };
  return *std::min_element(candidates.begin(), candidates.end(),
                           [&](auto a, auto b) { return distance(a) < distance(b); });
}

std::string_view similar(std::string_view word, std::span<const std::string_view> candidates) {
  word = word.substr(0, longest_quotation);
  std::vector<std::string_view> close;
  for (const std::string_view candidate : candidates) {
    const std::size_t letters = std::max(word.size(), candidate.size());
    if (abbreviates(word, candidate) || 2 * edit_distance(word, candidate) < letters) {
      close.push_back(candidate);
    }
  }
  return close.empty() ? std::string_view() : nearest(word, close);
}

std::string exact_size(std::uint64_t bytes) {
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0; bytes /= 1024) ++unit;
  return fmt::format("{}{}", bytes, size_units.at(unit));
}

std::string rough_size(double bytes) {
  std::size_t unit = 0;
  while (bytes >= 999.5 && unit + 1 < size_units.size()) {
    bytes /= 1024;
    ++unit;
  }
  return fmt::format("{:.3g} {}", bytes, size_units.at(unit));
}

std::string bound_text(Bound bound) {
  std::string text;
  for (const auto& [key, error] :
       {std::pair("abs_error", bound.absolute), std::pair("rel_error", bound.relative),
        std::pair("range_error", bound.range)}) {
    if (error > 0) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", key, error);
  }
  return text.empty() ? "lossless" : text;
}

}  // namespace venturi
