// Finds which of a rule's sites a call is made from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/allowance.h"
#include "shim/sites/stack_walker.h"

namespace venturi {

/// Any thread may use it.
class SiteFinder {
 public:
  /// The policy must outlive it.
  explicit SiteFinder(const Policy& policy);

  /// For the call that this thread is in, which `rule` has routed with `action`. Only a rule with
  /// sites and bounds has the stack walked.
  [[nodiscard]] Allowance allowance(int rule, const Action& action) {
    return action.by_site && action.bound.allows_loss() ? find(std::size_t(rule))
                                                        : Allowance::of(action);
  }

  /// The name of a module of which the policy names only other builds, if one is loaded or has made
  /// a call.
  [[nodiscard]] std::optional<std::string> rebuilt_module();

 private:
  [[nodiscard]] Allowance find(std::size_t rule);
  [[nodiscard]] std::vector<SiteMatch> match_each_rule(Module& module, std::uintptr_t address);

  const Policy& policy_;
  StackWalker<std::vector<SiteMatch>> walker_;
  std::mutex mutex_;
  std::optional<std::string> rebuilt_;
};

}  // namespace venturi
