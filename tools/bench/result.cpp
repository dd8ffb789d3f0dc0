#include "tools/bench/result.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "config/text.h"

namespace venturi::bench {
namespace {

std::string format_seconds(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.1f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.2f} us", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.3f} s", seconds);
}

std::string format_share(std::optional<double> share) {
  return share ? fmt::format("{:.0f}%", 100 * *share) : "-";
}

/// Each column's heading and its text for `r`, which must have been timed.
std::vector<std::pair<std::string_view, std::string>> columns(const Configuration& configuration,
                                                              const Result& r) {
  const Request& request = configuration.request;
  const auto ours = speedup(r.native, r.venturi);
  const auto ratio = compression_ratio(r);
  std::vector<std::pair<std::string_view, std::string>> all{
      {"size", rough_size(double(r.bytes))},
      {"native", format_seconds(median(r.native.seconds))},
      {"venturi", format_seconds(median(r.venturi.seconds))},
      {"speed-up", fmt::format("{:.2f}", ours.factor)},
      {"noise", r.native.seconds.size() > 1 ? fmt::format("{:.1f}%", 100 * ours.noise) : "-"},
      {"ratio", ratio ? fmt::format("{:.2f}", *ratio) : "-"},
      {"max error", fmt::format("{:.3g}", r.venturi.verdict.largest_error)},
      {"algorithm", std::string(name(r.algorithm))},
      {"wire bytes", ratio ? rough_size(r.wire.encoded) : "-"},
      {"busiest link", ratio ? rough_size(r.wire.busiest_link) : "-"},
      {"first call", format_seconds(r.first_call_seconds)}};
  if (request.tuned_native) {
    const bool won = r.tuned_native && r.tuned_native->winner;
    all.emplace_back("tuned native",
                     won ? format_seconds(median(r.tuned_native->winner->seconds)) : "-");
    all.emplace_back("over better native",
                     fmt::format("{:.2f}", speedup(better_native(r), r.venturi).factor));
  }
  if (configuration.shows_overlap) {
    all.emplace_back("blocking",
                     r.blocking_seconds.empty() ? "-" : format_seconds(median(r.blocking_seconds)));
    all.emplace_back("hidden", format_share(hidden_share(r.venturi)));
    all.emplace_back("native hidden", format_share(hidden_share(r.native)));
  }
  if (request.link_rate > 0) {
    all.emplace_back("wire limit", format_share(share_of_wire_limit(r, request.link_rate)));
  }
  if (!request.peer.empty()) {
    all.emplace_back("peer speed-up",
                     r.peer ? fmt::format("{:.2f}", speedup(r.native, *r.peer).factor) : "-");
    all.emplace_back("peer error", r.peer ? fmt::format("{:.3g}{}", r.peer->verdict.largest_error,
                                                        r.peer->verdict.fault.empty() ? "" : "!")
                                          : "-");
  }
  return all;
}

std::string format_line(const Configuration& configuration, const Result& result, bool headings) {
  std::string line;
  for (const auto& [heading, text] : columns(configuration, result)) {
    const std::size_t least = heading == "noise" || heading == "ratio" ? 7 : 9;
    line += fmt::format(" {:>{}}", headings ? heading : text, std::max(heading.size() + 1, least));
  }
  return line + '\n';
}

std::string search_outcome(const TunedNative& tuned) {
  if (tuned.tried == 0) return "this MPI offers no settings to try for this call";
  std::string text = tuned.winner
                         ? fmt::format("{}", fmt::join(tuned.environment, " "))
                         : fmt::format("no settings beat the default, of {} tried", tuned.tried);
  if (tuned.rejected > 0) {
    text += fmt::format(" ({} gave an error or a wrong result)", tuned.rejected);
  }
  return text;
}

}  // namespace

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

Speedup speedup(const Showing& native, const Showing& contender) {
  if (native.seconds.empty()) return {};
  // Samples of one round share the machine's mood, so the spread is that of their ratios.
  std::vector<double> logs;
  for (std::size_t i = 0; i < native.seconds.size(); ++i) {
    logs.push_back(std::log(native.seconds[i] / contender.seconds[i]));
  }
  const double centre = median(logs);
  for (double& value : logs) value = std::abs(value - centre);
  constexpr double sigma_per_median_deviation = 1.4826;
  constexpr double median_against_mean = 1.2533;
  const double standard_error = median(logs) * sigma_per_median_deviation * median_against_mean /
                                std::sqrt(double(logs.size()));
  return {median(native.seconds) / median(contender.seconds), std::expm1(2 * standard_error)};
}

const Showing& better_native(const Result& result) {
  if (!result.tuned_native || !result.tuned_native->winner) return result.native;
  const Showing& tuned = *result.tuned_native->winner;
  return median(tuned.seconds) < median(result.native.seconds) ? tuned : result.native;
}

std::optional<double> hidden_share(const Showing& showing) {
  if (showing.exposed_seconds.empty()) return std::nullopt;
  return std::max(0.0, 1 - median(showing.exposed_seconds) / median(showing.seconds));
}

std::optional<double> compression_ratio(const Result& result) {
  if (result.wire.encoded == 0) return std::nullopt;
  return result.wire.raw / result.wire.encoded;
}

std::optional<double> share_of_wire_limit(const Result& result, double link_rate) {
  if (result.wire.encoded == 0 || link_rate == 0) return std::nullopt;
  return 8 * result.wire.busiest_link / link_rate / median(result.venturi.seconds);
}

std::string format_head(const Configuration& c) {
  const Request& request = c.request;
  const Timing& timing = request.timing;
  std::string text = fmt::format("Venturi {} ({}) against {}\nranks: {}, nodes: {}",
                                 VENTURI_VERSION, instruction_set(), c.mpi, c.ranks, c.nodes);
  if (request.link_rate > 0) text += fmt::format(", link: {:g} Gbit/s", request.link_rate / 1e9);
  if (!request.peer.empty()) text += ", peer: " + request.peer;
  text += fmt::format("\nMPI_Init: {}, of which Venturi: {}", format_seconds(c.init_seconds),
                      format_seconds(c.venturi_init_seconds));
  text += fmt::format(
      "\nsettings: {}\nwarm-up: {}, repetitions: {}, seed: {}\n"
      "Times are medians of the slowest rank.\n\n",
      c.variables.empty() ? "none" : fmt::format("{}", fmt::join(c.variables, " ")),
      timing.warmup < 0 ? "until learning ends" : std::to_string(timing.warmup),
      timing.repetitions == 0 ? fmt::format("for {:g} s a case", timing.seconds)
                              : std::to_string(timing.repetitions),
      request.seed);
  return text + format_line(c, {}, true);
}

std::string format_row(const Configuration& configuration, std::span<const Result> so_far) {
  const Result& result = so_far.back();
  std::string text;
  if (so_far.size() == 1 || title(so_far[so_far.size() - 2].measured) != title(result.measured)) {
    text = title(result.measured) + '\n';
  }
  if (result.timed()) text += format_line(configuration, result, false);
  if (result.tuned_native) {
    text += fmt::format(" {:>9} tuned native: {}\n", "", search_outcome(*result.tuned_native));
  }
  if (!result.failure.empty()) {
    text += fmt::format(" {:>9} FAILED: {}\n", rough_size(double(result.measured.size)),
                        result.failure);
  }
  return text;
}

}  // namespace venturi::bench
