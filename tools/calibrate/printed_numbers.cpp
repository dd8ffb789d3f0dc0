#include "tools/calibrate/printed_numbers.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>

#include "config/text.h"
#include "tools/calibrate/answer.h"

namespace venturi::calibrate {
namespace {

/// More digits are a name or a key.
constexpr std::size_t longest_number = 64;

constexpr std::string_view overflow = "**";

/// Splits one line into numbers and wording.
class LineScanner {
 public:
  /// Fortran prints a number that is too large for its field as asterisks. They may also be mere
  /// decoration.
  enum class Asterisks : std::uint8_t { are_wording, are_overflow };

  void scan(std::string_view line, Asterisks asterisks = Asterisks::are_wording) {
    line_ = line;
    asterisks_ = asterisks;
    wording.clear();
    numbers.clear();
    has_words = has_clock = false;
    for (std::size_t at = 0; at < line.size();) at = take(at);
    end_piece();
  }

  [[nodiscard]] std::string key_under(const std::string& heading) const {
    return has_words ? wording : wording + heading;
  }

  /// Each piece ends in a line feed.
  std::string wording;
  std::vector<PrintedNumber> numbers;
  bool has_words = false;
  bool has_clock = false;

 private:
  [[nodiscard]] int byte(std::size_t at) const {
    return at < line_.size() ? static_cast<unsigned char>(line_[at]) : 0;
  }
  [[nodiscard]] bool is(std::size_t at, std::string_view any) const {
    return at < line_.size() && any.find(line_[at]) != std::string_view::npos;
  }
  [[nodiscard]] bool is_digit(std::size_t at) const { return std::isdigit(byte(at)) != 0; }
  [[nodiscard]] std::size_t after_digits(std::size_t at) const {
    while (is_digit(at)) ++at;
    return at;
  }

  /// In a form, 9 stands for a digit and _ for a digit or a space.
  [[nodiscard]] std::size_t end_of_clock(std::size_t start) const {
    const std::size_t first = after_digits(start);
    if (first == start || first - start > 4 || !is(first, ":-/")) return start;
    for (const std::string_view form :
         {":_9:_9", ":99", "-99-9999", "-99-99", "/99/9999", "/99/99"}) {
      std::size_t at = first;
      const bool fits = std::ranges::all_of(form, [&](char c) {
        const std::size_t here = at++;
        return c == '9' || c == '_' ? is_digit(here) || (c == '_' && is(here, " "))
                                    : is(here, {&c, 1});
      });
      // "0:12.5" is a rank and its value.
      if (fits && !is_digit(at) && (form != ":99" || !is(at, "."))) return at;
    }
    return start;
  }

  [[nodiscard]] std::size_t end_of_number(std::size_t start) const {
    const std::size_t first = start + (is(start, "+-") ? 1 : 0);
    if (!is_digit(first) && !(is(first, ".") && is_digit(first + 1))) return start;
    std::size_t end = after_digits(first);
    // A full stop may end a sentence.
    const bool has_fraction = is(end, ".") && is_digit(end + 1);
    if (has_fraction) end = after_digits(end + 1);
    const std::size_t letter = end + (!has_fraction && is(end, ".") ? 1 : 0);
    const std::size_t power = letter + (is(letter + 1, "+-") ? 2 : 1);
    if (is(letter, "eEdD") && is_digit(power)) return after_digits(power);
    // Fortran drops the letter before an exponent of three digits, but its fields may also touch.
    const bool has_bare_exponent =
        has_fraction && is(end, "+-") && after_digits(end + 1) == end + 4 && !is(end + 4, ".");
    return has_bare_exponent ? end + 4 : end;
  }

  void end_piece() {
    if (wording.ends_with(' ')) wording.pop_back();
    wording += '\n';
  }

  /// Returns where the next token starts.
  std::size_t take(std::size_t at) {
    if (std::isspace(byte(at)) != 0) {
      if (!wording.empty() && !wording.ends_with(' ') && !wording.ends_with('\n')) wording += ' ';
      return at + 1;
    }
    if (const std::size_t end = end_of_clock(at); end > at) {
      has_clock = true;
      wording += ':';
      return end;
    }
    if (asterisks_ == Asterisks::are_overflow && line_.substr(at).starts_with(overflow)) {
      numbers.push_back({HUGE_VAL, 0});
      end_piece();
      return std::min(line_.find_first_not_of('*', at), line_.size());
    }
    std::size_t end = end_of_number(at);
    if (end > at && end - at <= longest_number) {
      const std::string_view text = line_.substr(at, end - at);
      if (const std::optional<double> value = read_number(text)) {
        numbers.push_back({*value, last_digit(text)});
        end_piece();
        return end;
      }
    }
    if (end == at && (std::isalpha(byte(at)) != 0 || is(at, "_"))) {
      has_words = true;
      while (std::isalnum(byte(end)) != 0 || is(end, "_")) ++end;
    }
    end = std::max(end, at + 1);
    wording += line_.substr(at, end - at);
    return end;
  }

  std::string_view line_;
  Asterisks asterisks_ = Asterisks::are_wording;
};

/// With the empty ones, which `split` would drop.
std::vector<std::string> pieces_of(std::string_view wording) {
  std::vector<std::string> pieces;
  for (std::size_t at = 0, end = 0; at < wording.size(); at = end + 1) {
    end = wording.find('\n', at);
    pieces.emplace_back(wording.substr(at, end - at));
  }
  return pieces;
}

void add_numbers(std::string_view text, const PrintedNumbers* known, PrintedNumbers& found) {
  LineScanner scanner;
  std::string heading;
  std::string_view title;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find('\n', at), text.size());
    std::string_view line = text.substr(at, end - at);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.starts_with(own_line_start)) continue;
    if (trim(line).empty()) title = {};
    scanner.scan(line);
    if (!scanner.has_words && scanner.numbers.empty()) continue;
    const auto is_new = [&] {
      return known != nullptr && !known->contains(scanner.key_under(heading));
    };
    if (line.find(overflow) != std::string_view::npos && is_new()) {
      scanner.scan(line, LineScanner::Asterisks::are_overflow);
      if (is_new()) scanner.scan(line);
    }
    const std::string key = scanner.key_under(heading);
    if (scanner.has_words && (known == nullptr || known->contains(key))) {
      // A heading may be long, and many lines may follow it.
      heading = std::to_string(std::hash<std::string>()(key));
    }
    if (scanner.numbers.empty()) title = line;
    Series& series = found[key];
    if (series.lines.empty()) series = {pieces_of(scanner.wording), title, scanner.has_clock};
    series.lines.push_back(line);
    series.numbers.insert(series.numbers.end(), scanner.numbers.begin(), scanner.numbers.end());
  }
}

}  // namespace

PrintedNumbers find_numbers(std::span<const std::string> texts, const PrintedNumbers* known) {
  PrintedNumbers found;
  for (const std::string& text : texts) add_numbers(text, known, found);
  return found;
}

}  // namespace venturi::calibrate
