#include "tools/calibrate/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <csignal>
#include <cstring>
#include <system_error>

#include "config/text.h"

namespace venturi::calibrate {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// For a launcher to end its ranks on other machines.
constexpr double grace_seconds = 5;
constexpr int not_started = 127;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

int shell_status(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/// Holds back the signals that end us or tell of a child, so that they can be waited for.
class HeldSignals {
 public:
  HeldSignals() {
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&held_, signal);
    }
    sigaddset(&held_, stop_request);
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  ~HeldSignals() { release(); }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  /// From this process, or from its death, to the supervisor.
  static constexpr int stop_request = SIGUSR1;

  void release() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  /// Waits a moment, or until a child ends. Returns the signal that asks us to stop, or zero.
  [[nodiscard]] int wait() const {
    constexpr timespec moment{0, 100'000'000};
    const int signal = sigtimedwait(&held_, nullptr, &moment);
    return signal < 0 || signal == SIGCHLD ? 0 : signal;
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code gone;
  for (fs::directory_iterator entry("/proc", gone); entry != fs::end(entry);
       entry.increment(gone)) {
    const auto pid = pid_t(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    siginfo_t state{};
    if (pid > 0 && waitid(P_PID, id_t(pid), &state, WEXITED | WNOHANG | WNOWAIT) == 0) {
      children.push_back(pid);
    }
  }
  return children;
}

bool redirect(int descriptor, const fs::path& path, int flags) {
  const int file = open(path.c_str(), flags, DEFFILEMODE);
  return file == descriptor || (file >= 0 && dup2(file, descriptor) >= 0 && close(file) == 0);
}

[[noreturn]] void become(Command command, const HeldSignals& signals) {
  setpgid(0, 0);
  signals.release();
  std::vector<char*> arguments;
  arguments.reserve(command.words.size() + 1);
  for (std::string& word : command.words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  constexpr int create = O_WRONLY | O_CREAT | O_EXCL;
  if (redirect(STDERR_FILENO, command.errors, create) &&
      redirect(STDOUT_FILENO, command.output, create) &&
      redirect(STDIN_FILENO, command.input, O_RDONLY)) {
    execvp(arguments.front(), arguments.data());
  }
  const std::string cause = std::generic_category().message(errno);
  fmt::print(stderr, "cannot run {}: {}\n", printable(command.words.front()), cause);
  _exit(not_started);
}

/// Every orphan of the command becomes a child of this process, whatever its group or session, and
/// nothing else does. A child's number is not reused before we collect it, so no stranger is
/// killed.
[[noreturn]] void supervise(const Command& command, const HeldSignals& signals, pid_t parent) {
  setpgid(0, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, HeldSignals::stop_request);
  const pid_t leader = getppid() == parent ? fork() : -1;
  if (leader < 0) _exit(not_started);
  if (leader == 0) become(command, signals);
  setpgid(leader, leader);

  int status = SIGKILL;
  std::optional<Clock::time_point> asked;
  while (waitpid(leader, &status, WNOHANG) == 0) {
    if (asked && seconds_since(*asked) > grace_seconds) break;
    if (signals.wait() == 0 || asked) continue;
    asked = Clock::now();
    kill(-leader, SIGTERM);
    kill(-leader, SIGCONT);
  }
  for (bool any = true; any;) {
    any = false;
    for (const pid_t child : own_children()) {
      if (kill(child, SIGKILL) == 0) any |= waitpid(child, nullptr, 0) == child;
    }
  }
  _exit(shell_status(status));
}

}  // namespace

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool separates = quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    if (separates) continue;
    const bool escapes = c == '\\' && at + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && std::strchr("\"\\$`", text[at + 1])));
    if (escapes) {
      words.back() += text[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw std::runtime_error(in_quotes(text) + " has a quote that is not closed");
  return words;
}

Exit run_to_end(const Command& command) {
  static_cast<void>(std::fflush(nullptr));
  const HeldSignals signals;
  const Clock::time_point start = Clock::now();
  const pid_t self = getpid();
  const pid_t supervisor = fork();
  if (supervisor < 0) throw std::system_error(errno, std::generic_category(), "cannot start a run");
  if (supervisor == 0) supervise(command, signals, self);

  Exit exit;
  int status = 0;
  int interruption = 0;
  while (waitpid(supervisor, &status, WNOHANG) == 0) {
    exit.timed_out = command.limit_seconds && seconds_since(start) > *command.limit_seconds;
    if (interruption != 0 || exit.timed_out) kill(supervisor, HeldSignals::stop_request);
    if (const int signal = signals.wait()) interruption = signal;
  }
  // It is delivered when `signals` goes.
  if (interruption != 0) static_cast<void>(std::raise(interruption));
  exit.status = shell_status(status);
  exit.seconds = seconds_since(start);
  return exit;
}

}  // namespace venturi::calibrate
