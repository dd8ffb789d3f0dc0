// Numbers and users' text as they appear in messages, whatever the program's locale.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compress/codec.h"

namespace venturi {

/// Valid UTF-8 on one line: control characters and stray bytes become `\xNN`.
std::string printable(std::string_view text);

/// `printable`, with `\xNN` also for the characters of `special`, so that `unescaped` undoes it.
std::string escaped(std::string_view text, std::string_view special);
std::string unescaped(std::string_view text);

/// `printable`, as a string of TOML.
std::string toml_string(std::string_view text);

/// One printable line from which a shell gets the words back.
std::string join_words(const std::vector<std::string>& words);

/// `printable`, in double quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

std::string_view trim(std::string_view text);

/// The pieces between any of the separators, trimmed, and without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Trimmed and in lower case, with `_` for `-` and for a space.
std::string canonical(std::string_view name);

std::string upper_case(std::string_view text);

/// The candidate that the fewest edits make of `word`.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

/// The nearest of the candidates that `word` could be a slip for; empty if there is none.
std::string_view similar(std::string_view word, std::span<const std::string_view> candidates);

/// Exact, and as a policy may spell it: "64KiB", "1000B".
std::string exact_size(std::uint64_t bytes);

/// To three digits: "1.5 MiB".
std::string rough_size(double bytes);

/// By its keys: "abs_error 0.0001, range_error 1e-07", or "lossless".
std::string bound_text(Bound bound);

}  // namespace venturi
