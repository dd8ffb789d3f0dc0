// The sets of calls that may each get a bound, and the rules that give it to them and to no others.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/policy.h"
#include "tools/calibrate/kinds.h"
#include "tools/calibrate/search.h"
#include "tools/command/call_sites.h"

namespace venturi::calibrate {

/// Each kind has one target: the fewest routines that give nearly all its gain, or all its calls if
/// they cannot be told apart. Its halves are targets too, and theirs, for the search for what is to
/// blame. Where `Powers` give a part a bound, that replaces the bound of the whole.
class Targets {
 public:
  /// Unless `timed`, calls are judged by the bytes that a bound would save.
  Targets(const Report& observed, bool timed);

  [[nodiscard]] const std::vector<Kind>& kinds() const { return kinds_; }
  [[nodiscard]] const std::vector<Prospect>& prospects() const { return prospects_; }
  [[nodiscard]] const Wholes& wholes() const { return wholes_; }
  [[nodiscard]] std::size_t kind_of(std::size_t target) const { return targets_.at(target).kind; }

  [[nodiscard]] std::vector<Rule> rules_with(const Powers& powers) const;

  struct Tried {
    std::vector<Rule> rules;
    std::vector<Place> places_left_out;
  };
  /// Those rules, without the bounds of the sites that rounded nothing in their run.
  [[nodiscard]] Tried tried_in(const Report& report, const Powers& powers) const;

  /// Whether the bound that the trial searched for applied to any call.
  [[nodiscard]] bool had_bound(const Trial& trial, const Report& report) const;

  /// Such as "1e-7 on alltoall, 1e-9 on send from remap_3d", or "lossless".
  [[nodiscard]] std::string bounds_text(const Powers& powers) const;
  /// Which routines stay lossless, and whose bytes are guessed to be reals.
  [[nodiscard]] std::vector<std::string> notes(const Powers& powers) const;

 private:
  struct Target {
    std::size_t kind = 0;
    /// Empty for all calls of the kind.
    SiteGroup sites;
  };

  [[nodiscard]] std::vector<SiteGroup> candidates(const Kind& kind);
  void add(std::size_t kind, std::vector<SiteGroup> groups, std::optional<std::size_t> whole,
           int divisions);
  [[nodiscard]] std::vector<Site> sites_with(std::size_t kind, const Powers& powers) const;
  [[nodiscard]] std::vector<Rule> rules_with(std::size_t kind, const Powers& powers) const;
  [[nodiscard]] std::map<std::size_t, int> power_by_site(std::size_t kind,
                                                         const Powers& powers) const;

  std::vector<Kind> kinds_;
  CallSites call_sites_;
  /// By site: the guess for the routine that it is chosen with.
  std::vector<Element> bytes_as_;
  // One for each target. A whole comes before its parts.
  std::vector<Target> targets_;
  std::vector<Prospect> prospects_;
  Wholes wholes_;
};

/// Whether the rule gave a bound to any call in that run.
bool had_bound(const Rule& rule, const Report& report);

/// Takes the bounds from those of its sites that rounded nothing in that run. Returns their places.
std::vector<Place> drop_untried_sites(Rule& rule, const Report& report);

}  // namespace venturi::calibrate
