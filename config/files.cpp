#include "config/files.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>

#include "config/error.h"
#include "config/text.h"

namespace venturi {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string last_error() { return std::generic_category().message(errno); }

std::string kind_problem(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return "it is a directory";
  return S_ISREG(status.st_mode) ? "" : "it is a device or a pipe, not a regular file";
}

bool is_null_device(const std::string& path) {
  struct stat status {};
  struct stat null {};
  return stat(path.c_str(), &status) == 0 && stat("/dev/null", &null) == 0 &&
         S_ISCHR(status.st_mode) && status.st_rdev == null.st_rdev;
}

bool is_standard_stream(const struct stat& status) {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream {};
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == status.st_dev &&
        stream.st_ino == status.st_ino) {
      return true;
    }
  }
  return false;
}

/// Unlike fs::canonical, also follows a link to a file that does not exist yet.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code not_a_link;
  for (int links = 0; links < most_links; ++links) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

std::string read_text_file(const std::string& path, std::string_view what, std::size_t limit) {
  const auto failure = [&](std::string_view cause) {
    return ConfigError(fmt::format("{}: cannot read the {}: {}", printable(path), what, cause));
  };
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw failure(last_error());
  if (const std::string problem = kind_problem(status); !problem.empty()) throw failure(problem);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > limit) throw failure("it is larger than the limit of " + exact_size(limit));
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw failure(last_error());
  std::string text(size, '\0');
  text.resize(std::fread(text.data(), 1, size, file.get()));
  if (std::ferror(file.get()) != 0) throw failure(last_error());
  if (text.find('\0') != std::string::npos) {
    throw failure("it is UTF-16 or binary; save it as UTF-8 text");
  }
  return text;
}

std::string file_start(const std::string& path) {
  std::string start(4096, '\0');
  const File file(std::fopen(path.c_str(), "rbe"));
  start.resize(file ? std::fread(start.data(), 1, start.size(), file.get()) : 0);
  return start;
}

std::string write_problem(const std::string& path) {
  if (is_null_device(path)) return {};
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (is_standard_stream(status)) return "it is the program's own input or output";
    if (!S_ISREG(status.st_mode)) return kind_problem(status);
    if (access(path.c_str(), R_OK | W_OK) != 0) return last_error();
  } else if (errno != ENOENT) {
    return last_error();
  }
  const fs::path folder = behind_links(path).parent_path() / ".";
  if (access(folder.c_str(), W_OK | X_OK) == 0) return {};
  return errno == ENOENT ? "its directory does not exist" : last_error();
}

void replace_file(const std::string& path, std::string_view text) {
  const auto failure = [&](std::string_view cause) {
    return std::runtime_error(fmt::format("cannot write {}: {}", printable(path), cause));
  };
  if (const std::string problem = write_problem(path); !problem.empty()) throw failure(problem);
  if (is_null_device(path)) return;
  const fs::path target = behind_links(path);
  const fs::path draft =
      target.parent_path() / fmt::format(".venturi-{}-{:x}", getpid(), std::random_device()());
  const File file(std::fopen(draft.c_str(), "wxe"));
  if (!file) throw failure(last_error());
  struct stat old {};
  if (stat(target.c_str(), &old) == 0) fchmod(fileno(file.get()), old.st_mode & ACCESSPERMS);
  if (std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    const std::string cause = last_error();
    unlink(draft.c_str());
    throw failure(cause);
  }
}

}  // namespace venturi
