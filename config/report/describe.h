// A report in words and tables, for stderr, the terminal and the HTML page alike.
#pragma once

#include <string>
#include <vector>

#include "config/report/report.h"

namespace venturi {

/// Text, and then a table if it has rows.
struct Section {
  std::string title;
  std::vector<std::string> sentences;
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
};

/// The section's sentences and its table in aligned columns, each line after `prefix`.
std::string to_text(const Section& section, std::string_view prefix);

/// Such as "12.5 ms".
std::string rough_time(double seconds);

/// Such as "2.5", or "120".
std::string ratio_text(double ratio);

/// What the name of a Reason means to a user.
std::string_view reason_meaning(std::string_view reason);

/// Such as "bcast 1-2MiB".
std::string label(const RowReport& row);

/// With one row for the small native calls of each name and reason; the most time first.
std::vector<RowReport> folded_rows(const Report& report);

/// The mean time of a rank in intercepted calls.
double collective_seconds(const Report& report);

/// What happened, in one sentence.
std::string headline(const Report& report);

inline constexpr std::string_view calls_title = "Where the time in MPI goes";

/// The `most` rows with the most time, folded unless `most` is SIZE_MAX.
Section calls_section(const Report& report, std::size_t most);
Section learnt_section(const Report& report, std::size_t most);

}  // namespace venturi
