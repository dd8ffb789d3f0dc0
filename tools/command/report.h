// `venturi report`.
#pragma once

#include <string>

#include "config/report/report.h"

namespace venturi {

/// An empty path asks for no such file.
struct ReportRequest {
  std::string report_path;
  std::string html_path;
  std::string policy_path;
  bool all = false;
  bool force = false;
};

Report read_report(const std::string& path);

/// Whether two paths, neither empty, lead to one file, which need not exist.
bool same_file(const std::string& a, const std::string& b);

void show_report(const ReportRequest& request);

}  // namespace venturi
