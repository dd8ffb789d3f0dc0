// Observe mode's counters by call site. No MPI: the shim merges the ranks' statistics.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compress/likeness.h"
#include "config/place.h"
#include "config/report/report.h"
#include "config/report/statistics.h"

namespace venturi {

/// A caller in terms that are the same on all ranks, wherever each has loaded the module.
struct CallerId {
  /// A hash of the module's name and build id; zero past the end of a stack.
  std::uint64_t module = 0;
  std::uint64_t offset = 0;

  friend auto operator<=>(const CallerId&, const CallerId&) = default;
};

/// Innermost first.
using CallStack = std::array<CallerId, deepest_caller>;

/// What one rank contributed to a call.
struct Contribution {
  Element element = Element::bytes;
  /// The program declared it as MPI_BYTE, MPI_CHAR or MPI_PACKED.
  bool untyped = false;
  std::uint64_t bytes = 0;
  /// All of it, or a part.
  ConstBytes sample;
};

inline constexpr std::array<std::string_view, 5> declared_data_names{"doubles", "floats",
                                                                     "integers", "bytes", "other"};

struct SiteCounters {
  void merge(const SiteCounters& other);
  /// As in `SiteReport`.
  [[nodiscard]] std::string_view data() const;
  [[nodiscard]] std::string_view bytes_look_like() const;

  Counters calls;
  std::uint64_t smallest_call = UINT64_MAX;
  std::uint64_t largest_call = 0;
  std::uint64_t crossing_bytes = 0;
  Samples samples;
  /// The bytes of each of the `declared_data_names`, and those that samples of each Likeness stand
  /// for.
  std::array<std::uint64_t, declared_data_names.size()> declared{};
  std::array<std::uint64_t, likeness_names.size()> likenesses{};
};

struct SiteKey {
  /// Without a size.
  RowKey row;
  CallStack stack;

  friend auto operator<=>(const SiteKey&, const SiteKey&) = default;
};

/// Keeps the sites with the most time and bytes, and folds the others into one. Not thread-safe.
class SiteStatistics {
 public:
  static constexpr std::size_t most_reported = 400;

  /// Remembers the names of a caller, for the report.
  CallerId add_caller(const Caller& caller, const std::function<std::string()>& module_path);

  /// `may_sample`: there is time to try the codecs on the data. A site's first call is tried
  /// anyway. True if they were tried.
  bool observe(const CallStack& stack, const CallRecord& record, const Contribution& data,
               bool may_sample, Workspace& workspace);

  /// The `most_reported` sites, for `merge` on another rank of the job.
  [[nodiscard]] std::vector<std::byte> pack();
  void merge(ConstBytes packed);

  void keep_heaviest(std::size_t count);

  [[nodiscard]] const std::map<SiteKey, SiteCounters>& sites() const { return sites_; }
  [[nodiscard]] const SiteCounters& rest() const { return rest_; }
  [[nodiscard]] const ModuleReport& module_of(CallerId id) const { return modules_.at(id.module); }
  [[nodiscard]] const std::string& symbol_of(CallerId id) const { return symbols_.at(id); }

 private:
  std::map<SiteKey, SiteCounters> sites_;
  SiteCounters rest_;
  std::map<std::uint64_t, ModuleReport> modules_;
  std::map<CallerId, std::string> symbols_;
};

}  // namespace venturi
