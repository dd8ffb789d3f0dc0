#include "config/program.h"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "config/files.h"
#include "config/text.h"

namespace venturi {
namespace {

using Text = std::string_view;
using Words = std::span<const std::string>;

/// Each list holds options, with spaces between them.
struct Interpreter {
  Text name;
  /// Their value is the next word.
  Text with_value;
  /// They give the code itself, so there is no script.
  Text with_code;
  /// Their value is the script.
  Text with_script;
};

constexpr Interpreter python{"python", "-W -X --check-hash-based-pycs", "-c", "-m"};

/// Modules that take options, and then run a script or another module.
constexpr Text python_runners = "mpi4py mpi4py.run mpi4py.futures cProfile profile";
constexpr Interpreter python_runner{"", "-rc --rc -p -profile --profile -o --outfile -s --sort",
                                    "-c", "-m"};

constexpr std::array<Interpreter, 10> other_interpreters{{
    {"julia", "-t --threads -p --procs -J --sysimage -C --cpu-target -L --load -H --home",
     "-e --eval -E --print", "-m --module"},
    {"R", "-d -g", "-e", "-f --file"},
    {"perl", "-I", "-e -E", ""},
    {"ruby", "-I -r -C", "-e", ""},
    {"lua", "-l", "-e", ""},
    {"luajit", "-l", "-e", ""},
    {"tclsh", "-encoding", "", ""},
    {"octave", "-p --path", "--eval", ""},
    {"octave-cli", "-p --path", "--eval", ""},
    {"java", "-cp -classpath --class-path -p --module-path --add-modules --add-opens", "",
     "-jar -m --module"},
}};

bool has(Text list, Text word) { return std::ranges::count(split(list, " "), word) > 0; }

Text file_name(Text path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return path.substr(path.rfind('/') + 1);
}

constexpr Text version_characters = "0123456789.";

/// Builds have names such as python3.13t, python3-dbg, pvpython and gpaw-python.
bool is_python(Text executable) {
  const std::string lower = canonical(executable);
  const std::size_t at = lower.rfind(python.name);
  if (at == Text::npos) return false;
  const std::size_t version_end =
      lower.find_first_not_of(version_characters, at + python.name.size());
  return version_end == Text::npos || has("t d td m _dbg _mpi", lower.substr(version_end));
}

const Interpreter* find_interpreter(Text executable) {
  const Text name = executable.substr(0, executable.find_last_not_of(version_characters) + 1);
  if (name == "pypy" || is_python(executable)) return &python;
  const auto* const found = std::ranges::find(other_interpreters, name, &Interpreter::name);
  return found == other_interpreters.end() ? nullptr : found;
}

struct Option {
  std::string name;
  /// If it is part of the same word.
  std::optional<Text> value;
};

Option read_option(Text word, const Interpreter& interpreter) {
  if (&interpreter == &python && !word.starts_with("--")) {
    // Python joins its letters, as in -um and -Wignore.
    const std::size_t letter = std::min(word.find_first_of("WXcm"), word.size() - 1);
    const Text rest = word.substr(letter + 1);
    return {{'-', word[letter]}, rest.empty() ? std::nullopt : std::optional(rest)};
  }
  const std::size_t equals = word.find('=');
  if (equals == Text::npos) return {std::string(word), std::nullopt};
  return {std::string(word.substr(0, equals)), word.substr(equals + 1)};
}

/// Empty if the code is on the command line or the standard input.
Text find_script(Words arguments, const Interpreter& interpreter) {
  for (std::size_t at = 0; at < arguments.size() && arguments[at] != "-"; ++at) {
    if (!arguments[at].starts_with('-')) return arguments[at];
    auto [name, value] = read_option(arguments[at], interpreter);
    if (has(interpreter.with_code, name)) break;
    const bool gives_script = has(interpreter.with_script, name);
    if (!gives_script && !has(interpreter.with_value, name)) continue;
    if (!value && ++at < arguments.size()) value = arguments[at];
    if (!value) break;
    if (!gives_script) continue;
    if (!has(python_runners, *value)) return *value;
    return find_script(arguments.subspan(at + 1), python_runner);
  }
  return {};
}

std::vector<std::string> own_words() {
  const std::string text = file_start("/proc/self/cmdline");
  std::vector<std::string> words;
  // A word that was cut short has no terminator, and is left out.
  for (std::size_t at = 0, end = 0; (end = text.find('\0', at)) != Text::npos; at = end + 1) {
    words.push_back(text.substr(at, end - at));
  }
  // The dynamic loader may have been run as a command, with the program among its arguments.
  words.erase(words.begin(), std::ranges::find(words, program_invocation_name));
  if (words.empty()) words.emplace_back(program_invocation_name);
  return words;
}

}  // namespace

bool is_interpreter(Text executable) { return find_interpreter(executable) != nullptr; }

Program program_of(Words words, Text started) {
  const Text executable = file_name(words.front());
  const Words arguments = words.subspan(1);
  Text script;
  if (const Interpreter* const interpreter = find_interpreter(executable)) {
    script = find_script(arguments, *interpreter);
  } else if (const Words first = arguments.first(std::min<std::size_t>(arguments.size(), 2));
             std::ranges::count(first, started) > 0) {
    // The kernel puts the script after the interpreter and its one optional argument.
    script = started;
  }
  Program program{printable(executable)};
  if (!file_name(script).empty()) program.script = printable(file_name(script));
  // The script is the end of its word, as in --file=x.R.
  const auto last =
      std::ranges::find_if(arguments, [&](Text word) { return word.ends_with(script); });
  const bool has_script = !script.empty() && last != arguments.end();
  program.command = join_words({words.begin(), has_script ? last + 1 : arguments.begin()});
  return program;
}

const Program& this_program() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval gives every entry as an integer.
  const auto* const started = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  static const Program program = program_of(own_words(), started != nullptr ? started : "");
  return program;
}

}  // namespace venturi
