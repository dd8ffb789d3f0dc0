// Does what the messages say, word for word, and expects the result to be accepted.
#include <optional>

#include "config/keys.h"
#include "config/policy_file.h"
#include "config/text.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

constexpr std::size_t npos = std::string::npos;

/// A policy with one line at fault.
struct Draft {
  std::string before;
  std::string line;
  std::string after;

  [[nodiscard]] std::string text() const { return before + line + '\n' + after; }
  [[nodiscard]] std::string error() const {
    return error_of([&] { parse_rules(text(), "p.toml"); });
  }
};

/// What lies between the first `start` and the next `end`, or the end of the text.
std::optional<std::string> part(const std::string& text, const std::string& start,
                                const std::string& end = "\n") {
  const std::size_t at = text.find(start);
  if (at == npos) return std::nullopt;
  const std::string rest = text.substr(at + start.size());
  return rest.substr(0, rest.find(end));
}

Draft follow_advice(Draft draft) {
  const std::string message = draft.error();
  CAPTURE(message);
  const auto says = [&](const char* words) { return message.find(words) != npos; };
  const std::string key = draft.line.substr(0, draft.line.find('='));
  const std::string value = draft.line.substr(key.size());
  const auto meant = part(message, "did you mean \"", "\"");
  const auto written = part(message, "write ");

  if (says("delete this line") || says("leave the key out")) {
    draft.line.clear();
  } else if (says("start each rule with [[rule]]")) {
    draft.line = "[[rule]]";
  } else if (says("belongs at the top")) {
    if (!draft.before.starts_with("version")) draft.before.insert(0, draft.line + '\n');
    draft.line.clear();
  } else if (meant) {
    draft.line = says("unknown key") ? *meant + value : key + "= " + in_quotes(*meant);
  } else if (written && written->find(" = ") != npos) {
    draft.line = *written;
  } else if (const auto example = part(message, says("as in ") ? "as in " : "such as ", " ")) {
    draft.line = key + "= " + *example;
  } else if (says("write \"")) {
    draft.line = key + "= " + *part(message, "write ", ",");
  } else if (says("write a decimal point")) {
    draft.line.at(draft.line.find(',')) = '.';
  } else {
    REQUIRE(says("belongs to a rule"));
  }
  if (says("below a line [[rule]]")) draft.after += "[[rule]]\n" + std::exchange(draft.line, "");
  return draft;
}

/// The last rule's keys once the advice is followed.
std::string outcome(const Draft& draft) {
  const Draft mended = follow_advice(draft);
  CAPTURE(draft.text(), draft.error(), mended.text());
  REQUIRE(mended.error() == "no error");
  return describe(parse_rules(mended.text(), "").back());
}

TEST_CASE("advice on a rule's line gives what was meant") {
  const std::string bound = "abs_error = 0.0001";
  const std::string lz4 = "codec = \"lz4\"";
  const std::string none = "every call";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"VENTURI_ABS_ERROR = 1e-4", bound},
      {"export VENTURI_ABS_ERROR=1e-4", bound},
      {"export  VENTURI_ABS_ERROR=\"1e-4\"  # “tight”", bound},
      {"--abs-error=1e-4", bound},
      {"abs error = 1e-4", bound},
      {"abs_eror = 1e-4", bound},
      {"abs_error = 1d-4", bound},
      {"abs_error = .0001", bound},
      {"abs_error = 0,0001", bound},
      {"abs_error = 1e−4", bound},
      {"abs_error\u00a0= 1e-4", bound},
      {"rel_error = 1%", "rel_error = 0.01"},
      {"VENTURI_CODEC=lz4", lz4},
      {"codec = lz4 # it’s “fast”", lz4},
      {"codec = lz5", lz4},
      {"codec = “lz4”", lz4},
      {"codec = ”lz4”", lz4},
      {"codec = „lz4“", lz4},
      {"codec = 'none'", "codec = \"raw\""},
      {"codec = false", "codec = \"raw\""},
      {"algorithm = off", "algorithm = \"native\""},
      {"round_root = True", "round_root = true"},
      {"min_bytes = 1 MiB", "min_bytes = \"1MiB\""},
      {"min_bytes = 1,048,576", "min_bytes = \"1MiB\""},
      {"min_bytes = 64 kilo", "min_bytes = \"64KiB\""},
      {"min_ranks = 1,6", "min_ranks = 16"},
      {"collective = [bcast, reduce]", R"(collective = ["bcast", "reduce"])"},
      {"collective = bcast, reduce", R"(collective = ["bcast", "reduce"])"},
      {"collective = broadcast", "collective = \"bcast\""},
      {"collective = 'reduce scatter'", "collective = \"reduce_scatter\""},
      {"collective = []", none},
      {"lossy_types = 'double precision'", "lossy_types = \"double\""},
      {"VENTURI_MODE = 'off'", none},
      {"export VENTURI_MODE=off", none},
      {"mode = 'off'", none},
      {"VENTURI_LOG=info", none},
      {"nodes = 4", none},
      {"mpi.ranks = 4", none},
      {"tolerance = 1e-4", none},
  };
  for (const auto& [line, meaning] : cases) {
    CAPTURE(line);
    CHECK(outcome({"[[rule]]\n", line, ""}) == meaning);
    // At the top, advice on a value leaves the line's place as a second fault.
    Draft top = follow_advice({"\xEF\xBB\xBF\n", line, "version = 1\n[[rule]]\n"});
    if (top.error().find("belongs to a rule") != npos) top = follow_advice(top);
    REQUIRE(top.error() == "no error");
    CHECK(describe(parse_rules(top.text(), "").back()) == meaning);
  }
}

TEST_CASE("advice on a line's place is accepted") {
  for (const char* line : {"VENTURI_ABS_ERROR = 1e-4", "export VENTURI_ABS_ERROR=1e-4",
                           "abs_error = 1e-4", "abs_eror = 1e-4"}) {
    CHECK(outcome({"", line, "version = 1\n"}) == "abs_error = 0.0001");
  }
  for (const char* header : {"[rule]", "[[rules]]", "[rules]", "[venturi]", "[rule.fields]"}) {
    CHECK(outcome({"", header, "threads = 2"}) == "threads = 2");
  }
  CHECK(outcome({"", "verison = 1", "[[rule]]"}) == "every call");
  CHECK(outcome({"[[rule]]\n", "version = 1", ""}) == "every call");
  CHECK(outcome({"version = 1\n[[rule]]\n", "version = 1", ""}) == "every call");
  CHECK(outcome({"[[rule]]\n", "abs_eror = 1", "abs_error = 2"}) == "abs_error = 2");
}

TEST_CASE("a value that quotes would not mend gets its own fault") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"abs_error = small", "p.toml:2:13: abs_error: \"small\" is not a number"},
      {"abs_error = 1e-4;", "is not a number"},
      {"VENTURI_ABS_ERROR = -1", "abs_error: \"-1\" is negative"},
      {"threads = 50%", "is not a whole number"},
      {"op = no", "\"no\" is unknown (one of"},
      {"max_bytes = 1\nmin_bytes = 1MiB", "is above max_bytes"},
      {"collective = [bcast,\nreduce]", "the names in a list need quotes"},
      {"collective = [\n“bcast”]", "typographic quotes"},
  };
  for (const auto& [line, message] : cases) check_has(Draft{"[[rule]]\n", line}.error(), message);
}

TEST_CASE("a variable's word for on or off gets the name that means it") {
  const auto suggestion = [](const std::string& variable) {
    const std::string message = error_of([&] { settings_of("", {variable.c_str()}); });
    check_has(message, "is unknown");
    return part(message, "did you mean \"", "\"").value_or("nothing");
  };
  for (const std::string word : {"0", "no", "NO", "n", "false", "none", "disable", "disabled"}) {
    CAPTURE(word);
    CHECK(suggestion("VENTURI_MODE=" + word) == "off");
    CHECK(suggestion("VENTURI_LOG=" + word) == "warn");
  }
  for (const std::string word : {"1", "yes", "True", "enable"}) {
    CAPTURE(word);
    CHECK(suggestion("VENTURI_MODE=" + word) == "on");
    CHECK(suggestion("VENTURI_LOG=" + word) == "info");
  }
  CHECK(suggestion("VENTURI_MODE=of") == "off");
  CHECK(suggestion("VENTURI_MODE=2") == "nothing");
  CHECK(suggestion("VENTURI_LOG=off") == "warn");
  CHECK(suggestion("VENTURI_LOG=debug") == "trace");
  check_has(settings_of("", {"VENTURI_DISABLE=1"}).warnings.at(0), "venturi info lists");
}

}  // namespace
}  // namespace venturi::test
