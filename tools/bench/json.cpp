// Everything of the benchmark's that is JSON: the request, files of cases, and results.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "config/files.h"
#include "tools/bench/request.h"
#include "tools/bench/result.h"

namespace venturi::bench {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, warmup, repetitions, seconds, sample_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, tune, keys, cases_file, timing, seed, link_rate, peer,
                                   tuned_native, output, force, tune_seconds, starting_policy)

namespace {

constexpr std::size_t max_cases_bytes = std::size_t{16} << 20;

Description merge(Description description, const Json& entry) {
  if (!entry.is_object()) throw std::runtime_error("expected an object");
  for (const auto& [key, given] : entry.items()) {
    auto& values = description[key];
    values.clear();
    for (const Json& value : given.is_array() ? given : Json::array({given})) {
      values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  return description;
}

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json showing_json(const Showing& native, const Showing& showing) {
  const auto [factor, noise] = speedup(native, showing);
  return {{"seconds", median(showing.seconds)},
          {"speedup", factor},
          {"noise", noise},
          {"largest_error", showing.verdict.largest_error},
          {"correct", showing.verdict.fault.empty()}};
}

/// Where no settings won, the figures are the default's.
Json tuned_native_json(const Showing& native, const TunedNative& tuned) {
  Json json = showing_json(native, tuned.winner.value_or(native));
  json.update(
      {{"settings", tuned.environment}, {"tried", tuned.tried}, {"rejected", tuned.rejected}});
  return json;
}

Json result_json(const Request& request, const Result& r) {
  Json json{{"case", describe(r.measured)}, {"title", title(r.measured)}};
  if (!r.failure.empty()) json["failure"] = r.failure;
  if (!r.timed()) return json;
  json.update({{"bytes", r.bytes},
               {"abs_error", r.bound.absolute},
               {"rel_error", r.bound.relative},
               {"range_error", r.bound.range},
               {"samples", r.native.seconds.size()},
               {"calls_per_sample", r.calls_per_sample},
               {"native", {{"seconds", median(r.native.seconds)}}},
               {"venturi", showing_json(r.native, r.venturi)}});
  json["venturi"].update({{"algorithm", name(r.algorithm)},
                          {"accelerated_share", r.accelerated_share},
                          {"first_call_seconds", r.first_call_seconds},
                          {"warmup_calls", r.warmup_calls},
                          {"compression_ratio", or_null(compression_ratio(r))},
                          {"wire_bytes", r.wire.encoded},
                          {"busiest_link_bytes", r.wire.busiest_link},
                          {"wire_limit", or_null(share_of_wire_limit(r, request.link_rate))}});
  if (r.measured.form == Form::nonblocking) {
    json["native"]["hidden_share"] = or_null(hidden_share(r.native));
    json["venturi"].update({{"hidden_share", or_null(hidden_share(r.venturi))},
                            {"blocking_seconds", median(r.blocking_seconds)}});
  }
  if (r.tuned_native) {
    json["tuned_native"] = tuned_native_json(r.native, *r.tuned_native);
    json["venturi"]["speedup_over_better_native"] = speedup(better_native(r), r.venturi).factor;
  }
  if (r.peer) json["peer"] = showing_json(r.native, *r.peer);
  return json;
}

}  // namespace

std::string serialise(const Request& request) { return Json(request).dump(); }

Request parse_request(const std::string& text) { return Json::parse(text).get<Request>(); }

std::vector<Case> load_cases(const Request& request) {
  if (request.cases_file.empty()) return expand(request.keys);
  const std::string text = read_text_file(request.cases_file, "file of cases", max_cases_bytes);
  std::string place = request.cases_file;
  try {
    const Json entries = Json::parse(text, nullptr, true, true);
    if (!entries.is_array() || entries.empty())
      throw std::runtime_error("expected a list of cases");
    std::vector<Case> cases;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      place = fmt::format("{}, case {}", request.cases_file, i + 1);
      const auto more = expand(merge(request.keys, entries[i]));
      cases.insert(cases.end(), more.begin(), more.end());
    }
    return cases;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}: {}", place, error.what()));
  }
}

std::string format_json(const Configuration& c, std::span<const Result> results) {
  Json json{{"version", 1},
            {"configuration",
             {{"venturi", VENTURI_VERSION},
              {"instruction_set", instruction_set()},
              {"mpi", c.mpi},
              {"ranks", c.ranks},
              {"nodes", c.nodes},
              {"init_seconds", c.init_seconds},
              {"venturi_init_seconds", c.venturi_init_seconds},
              {"variables", c.variables},
              {"timing", c.request.timing},
              {"seed", c.request.seed},
              {"link_rate", c.request.link_rate},
              {"peer", c.request.peer}}},
            {"results", Json::array()}};
  for (const Result& result : results) json["results"].push_back(result_json(c.request, result));
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace venturi::bench
