#include "tools/command/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "config/settings.h"
#include "config/text.h"

namespace venturi {
namespace {

namespace fs = std::filesystem;

std::string value_of(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

/// Of several entries with one name, getenv takes the first and the dynamic loader the last.
std::string value_for_dynamic_loader(const std::string& variable) {
  std::string value;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with(variable + '=')) value = *entry + variable.size() + 1;
  }
  return value;
}

/// In a list of paths, an empty entry would stand for the current directory.
std::string join_with_colon(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ':' + second;
}

/// After what the user preloads, since a sanitizer's run time must come first.
void preload(const fs::path& library) {
  const std::string path = library.string();
  const bool has_space = path.find(' ') != std::string::npos;
  if (path.find_first_of(has_space ? ":;" : ":") != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "cannot preload {}: the dynamic loader splits paths at a colon or semicolon; move Venturi "
        "to a directory without one",
        printable(path)));
  }
  // LD_PRELOAD is also split at spaces, but LD_LIBRARY_PATH is not. Ours goes first there, ahead
  // of any other installation.
  if (has_space) {
    set_variable("LD_LIBRARY_PATH", join_with_colon(library.parent_path(),
                                                    value_for_dynamic_loader("LD_LIBRARY_PATH")));
  }
  const std::string entry = has_space ? library.filename() : library;
  const std::string preloaded = value_for_dynamic_loader("LD_PRELOAD");
  const bool is_listed = (':' + preloaded + ':').find(':' + entry + ':') != std::string::npos;
  set_variable("LD_PRELOAD", is_listed ? preloaded : join_with_colon(preloaded, entry));
}

bool is_rank_of_a_job() { return is_set("PMI_RANK") || is_set("PMI_ID") || is_set("PMIX_RANK"); }

void check_settings() {
  try {
    // In a job only rank 0 opens the policy file, in MPI_Init.
    const Settings settings =
        is_rank_of_a_job()
            ? load_settings(environ, PolicyFile{value_of("VENTURI_POLICY"), "version = 1"})
            : load_settings(environ);
    // The program, or a script around it, may change its directory before MPI starts.
    if (!settings.policy_path.empty()) {
      set_variable("VENTURI_POLICY", fs::absolute(settings.policy_path));
    }
    if (!settings.report_path.empty()) set_variable("VENTURI_REPORT", settings.report_path);
  } catch (const ConfigError&) {
    // A rank cannot tell here whether the others fail too. The library can: it stops the whole job
    // in MPI_Init with one message.
    if (!is_rank_of_a_job()) throw;
  }
}

}  // namespace

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

void set_variable(const std::string& name, const std::string& value) {
  // The environment may hold a name twice, and setenv replaces only the first entry.
  unsetenv(name.c_str());
  if (setenv(name.c_str(), value.c_str(), 1) != 0) throw std::bad_alloc();
}

std::optional<fs::path> find_own_file(const fs::path& installed, const fs::path& built) {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& file : {here / VENTURI_BIN_TO_LIB / installed, here / "../.." / built}) {
    if (fs::exists(file)) return file.lexically_normal();
  }
  return std::nullopt;
}

fs::path find_library() {
  if (const auto library = find_own_file("libventuri.so", "shim/loader/libventuri.so")) {
    return *library;
  }
  throw std::runtime_error(
      fmt::format("libventuri.so is not in {} from this command: move bin/ and lib/ only together",
                  VENTURI_BIN_TO_LIB));
}

void exec_preloaded(const std::vector<std::string>& command) {
  check_settings();
  preload(find_library());
  std::vector<std::string> words = command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  const int error = errno;
  const bool lacks_dot = error == ENOENT && command.front().find('/') == std::string::npos &&
                         fs::exists(command.front());
  fmt::print(stderr, "venturi: cannot run {}: {}{}\n", printable(command.front()),
             std::generic_category().message(error), lacks_dot ? " (put ./ in front)" : "");
  std::exit(error == ENOENT ? 127 : 126);  // As a shell does.
}

}  // namespace venturi
