// `venturi check`, `explain` and `info`, which print to stdout.
#pragma once

#include <string>

#include "config/settings.h"

namespace venturi {

/// From this process's variables; the warnings go to stderr.
Settings current_settings();

/// The file alone, without the variables. With `strict`, a warning is a failure.
void check_policy(const std::string& path, bool strict);

/// As typed; empty where a flag was left out.
struct DescribedCall {
  std::string collective;
  std::string communicator = "intra";
  std::string bytes;
  std::string ranks;
  std::string nodes;
  std::string op;
  std::string type = "double";
  std::string program;
  std::string job_ranks;
};

void explain_call(const DescribedCall& described);

void print_info();

}  // namespace venturi
