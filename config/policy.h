// A policy: rules that are tried in order, the built-in ones last.
#pragma once

#include <string>
#include <vector>

#include "config/decide.h"

namespace venturi {

struct Rule {
  /// Never empty: a rule without a name is called by its number.
  std::string name;
  Action action;
};

struct Policy {
  std::vector<Rule> rules;
};

}  // namespace venturi
