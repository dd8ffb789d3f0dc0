#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "config/report/describe.h"
#include "config/report/report.h"
#include "config/text.h"

namespace venturi {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RatioAtBound, bound, ratio)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SampleReport, count, floating_share, lowest_value, highest_value,
                                   lossless_ratio, abs_error, rel_error, range_error, bytes_share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowReport, collective, communicator, min_bytes, max_bytes, rule,
                                   reason, algorithm, codecs, ranks, nodes, calls, rank_calls,
                                   mean_bytes, seconds, slowest_seconds, unhindered_call_seconds,
                                   codec_seconds, raw_bytes, wire_bytes, shared_chunks,
                                   missed_chunks, abs_error, rel_error, range_error, largest_error,
                                   samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RaceReport, collective, communicator, min_bytes, max_bytes,
                                   ranks, nodes, compressible, native_seconds, raw_seconds,
                                   compressed_seconds, winner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleReport, name, path, build_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FrameReport, module, offset, symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SiteReport, stack, calls, crossing_bytes, data, bytes_look_like)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RuleSiteReport, keys, rank_calls, bounded_calls, raw_bytes,
                                   wire_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WaitingReport, least_seconds, mean_seconds, most_seconds,
                                   least_rank, most_rank)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RuleReport, name, keys, sites)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MachineReport, nodes, link_speed, lossless_speed, bounded_speed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, venturi, program, command, mpi, mode, ranks,
                                   ranks_counted, wall_seconds, rules, rows, learnt, machine,
                                   modules, sites, waiting)

namespace {

using nlohmann::json;

constexpr std::string_view format_name = "venturi-report";
constexpr int deepest_nesting = 16;

bool tame(int depth, json::parse_event_t event, json& parsed) {
  if (depth > deepest_nesting) throw std::runtime_error("not a Venturi report: nested too deeply");
  if (event == json::parse_event_t::value && parsed.is_string()) {
    parsed = printable(parsed.get<std::string>());
  }
  return true;
}

void add_optional_members(json& document) {
  document.emplace("command", "");
  document.emplace("machine", MachineReport());
  document.emplace("waiting", WaitingReport());
  for (const char* key : {"modules", "sites"}) document.emplace(key, json::array());
  for (json& rule : document.at("rules")) rule.emplace("sites", json::array());
  for (json& row : document.at("rows")) {
    for (const char* key : {"range_error", "shared_chunks", "missed_chunks"}) row.emplace(key, 0);
    row.at("samples").emplace("range_error", json::array());
    row.at("samples").emplace("bytes_share", 0);
  }
}

Report with_known_modules(Report report) {
  for (const SiteReport& site : report.sites) {
    for (const FrameReport& frame : site.stack) {
      if (frame.module >= report.modules.size()) {
        throw std::runtime_error("the report is damaged: a site names a module that is not listed");
      }
    }
  }
  return report;
}

/// Without the library's "[json.exception...] " in front.
std::string cause(const json::exception& error) {
  const std::string_view what = error.what();
  return printable(trim(what.substr(what.find(']') + 1, 200)));
}

}  // namespace

std::string to_json_text(const Report& report) {
  json document = report;
  document["format"] = format_name;
  document["version"] = report_version;
  document["headline"] = headline(report);
  return document.dump(1) + '\n';
}

Report parse_report(std::string_view text) {
  if (trim(text).empty()) throw std::runtime_error("the file is empty");
  try {
    json document = json::parse(text, tame);
    if (!document.contains("format") || document.at("format") != json(format_name)) {
      throw std::runtime_error("not a Venturi report, which a run with VENTURI_REPORT writes");
    }
    if (const double version = document.at("version"); version > report_version) {
      throw std::runtime_error(
          fmt::format("this report is of version {} and needs a newer Venturi; {} reads version {}",
                      version, VENTURI_VERSION, report_version));
    }
    add_optional_members(document);
    return with_known_modules(document.get<Report>());
  } catch (const json::parse_error& error) {
    throw std::runtime_error("not JSON: " + cause(error));
  } catch (const json::exception& error) {
    throw std::runtime_error("the report is damaged: " + cause(error));
  }
}

bool looks_like_report(std::string_view start) {
  return trim(start).starts_with('{') &&
         start.find(fmt::format("\"{}\"", format_name)) != std::string_view::npos;
}

}  // namespace venturi
