// `venturi report`.
#pragma once

#include <string>

namespace venturi {

/// An empty path asks for no such file.
struct ReportRequest {
  std::string report_path;
  std::string html_path;
  std::string policy_path;
  bool all_rows = false;
  bool force = false;
};

void show_report(const ReportRequest& request);

}  // namespace venturi
