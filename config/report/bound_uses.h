// Counts where a policy's bounds applied, and why they did not.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "config/policy.h"
#include "config/report/report.h"

namespace venturi {

/// What became of a rule's bounds in one sender's part of a call.
enum class BoundUse : std::uint8_t {
  applied,
  no_site,       ///< The call came from no site that has a bound.
  rebuilt,       ///< A site names another build of a module that the call came from.
  bytes,         ///< MPI_BYTE, MPI_CHAR or MPI_PACKED, without `bytes_as`.
  unlike_reals,  ///< Such data that does not look as `bytes_as` says.
  not_reals,     ///< Integers, or members of several types.
  other_type,    ///< Left out by `lossy_types`.
  exact_op,
  other_rank,  ///< Another rank entered the reduction without a bound.
  fixed_root,  ///< `round_root` could not write to the root's buffer.
  no_frame,    ///< A send that travelled as it was.
};

class BoundUses {
 public:
  explicit BoundUses(const Policy& policy);

  /// Any thread may call it. `site` is `Allowance::no_site` or one of the rule's.
  void count(int rule, int site, BoundUse use, std::uint64_t raw_bytes, std::uint64_t wire_bytes);

  /// Ranks have the same policy, so they add these up one by one.
  [[nodiscard]] std::span<std::uint64_t> counters() { return counters_; }

  /// For each rule, what each of its sites reached.
  [[nodiscard]] std::vector<std::vector<RuleSiteReport>> site_reports(const Policy& policy) const;

  /// A whole message about the first bound that applied to none of the calls that its rule took;
  /// empty if there is none. `between_nodes`: the job has several nodes.
  [[nodiscard]] std::string idle_bound_note(const Policy& policy, bool between_nodes) const;

 private:
  static constexpr std::size_t uses = std::size_t(BoundUse::no_frame) + 1;
  /// A row has the calls of each use, and then the raw and the wire bytes.
  static constexpr std::size_t row_length = uses + 2;
  using Calls = std::array<std::uint64_t, uses>;

  [[nodiscard]] std::size_t start_of_row(std::size_t rule, int site) const;
  void add_calls(Calls& sum, std::size_t rule, int site) const;

  /// Each rule has a row for calls from no site, and then one for each site.
  std::vector<std::size_t> first_rows_;
  std::vector<std::uint64_t> counters_;
};

}  // namespace venturi
