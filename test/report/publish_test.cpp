#include "config/report/publish.h"

#include <sys/stat.h>

#include <cmath>
#include <memory>

#include "config/files.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

namespace fs = std::filesystem;

std::string content_of(const std::string& path) { return read_text_file(path, "file", 1 << 20); }

void write_empty_report(const std::string& path, const std::string& program = "app") {
  Settings settings = settings_of("");
  settings.report_path = path;
  write_report({.program = program}, settings, *std::make_unique<Statistics>());
}

TEST_CASE("a report of version 1 is read, and what is no such report is named") {
  const std::string text = content_of(SOURCE_ROOT "/test/report/data/version-1.json");
  const Report report = parse_report(text);
  CHECK(report.mode == "observe");
  CHECK(report.rows.at(0).collective == "bcast");
  CHECK(report.rows.at(0).calls == 10);
  CHECK(report.rows.at(0).samples.abs_error.at(1).ratio == 4);
  CHECK(report.rows.at(0).range_error == 0);
  CHECK(report.rows.at(0).samples.range_error.empty());

  const auto error_in = [](const std::string& json) {
    return error_of([&] { parse_report(json); });
  };
  check_has(error_in(R"({"format": "venturi-report", "version": 2})"), "needs a newer Venturi");
  check_has(error_in(R"({"format": "venturi-report", "version": 1})"), "damaged");
  check_has(error_in(text.substr(0, 200)), "not JSON");
  check_has(error_in(R"({"format": 1})"), "not a Venturi report");
  check_has(error_in(std::string(100000, '[')), "not a Venturi report");
  check_has(error_in(""), "empty");
}

TEST_CASE("each form of a call has rows of its own") {
  const auto statistics = std::make_unique<Statistics>();
  const Call sum{.collective = Collective::allreduce, .bytes = 1024};
  Call nonblocking = sum;
  nonblocking.form = Form::nonblocking;
  std::chrono::seconds time(9);
  for (const Call& call : {sum, nonblocking, send_call(1024, true, 2), other_call(Activity::wait),
                           other_call(Activity::io)}) {
    const Reason reason = call.form == Form::other ? Reason::not_handled : Reason::small;
    statistics->record({.call = call, .reason = reason, .time = time--});
  }
  std::vector<std::string> names;
  const Report report = parse_report(to_json_text(make_report({}, settings_of(""), *statistics)));
  for (const RowReport& row : report.rows) names.push_back(row.collective + ' ' + row.reason);
  CHECK(names == std::vector<std::string>{"allreduce small", "iallreduce small", "send small",
                                          "wait not_handled", "io not_handled"});
}

TEST_CASE("a report counts the chunks that found the shared memory full") {
  const auto statistics = std::make_unique<Statistics>();
  for (int call = 0; call < 2; ++call) {
    statistics->record(
        {.reason = Reason::accelerated, .tally = {.shared_chunks = 7, .missed_chunks = 3}});
  }
  const Report report = parse_report(to_json_text(make_report({}, settings_of(""), *statistics)));
  CHECK(report.rows.at(0).missed_chunks == 6);
  check_has(summary_table({}, settings_of(""), *statistics), "6 of 20 pieces of data found");
}

TEST_CASE("a report says which nonblocking calls need a rule that names them") {
  const auto table_for = [](Collective collective) {
    const auto statistics = std::make_unique<Statistics>();
    statistics->record(
        {.call = {.collective = collective, .form = Form::nonblocking}, .reason = Reason::no_rule});
    return summary_table({}, settings_of(""), *statistics);
  };
  check_has(table_for(Collective::alltoallv), R"(a rule of yours with collective = "alltoallv")");
  CHECK(table_for(Collective::alltoall).find("a rule of yours") == std::string::npos);
}

TEST_CASE("a report says when nothing was intercepted") {
  const ScratchFolder folder;
  write_empty_report(folder / "run.json");
  check_has(content_of(folder / "run.json"), "Nothing was intercepted");
  check_has(content_of(folder / "run.json"), "RTLD_DEEPBIND");
  check_has(summary_table({}, settings_of(""), *std::make_unique<Statistics>()),
            "venturi: Nothing was intercepted");
}

TEST_CASE("the table shows the error and the race_results, and keeps names as text") {
  const Settings settings =
      settings_of("[[rule]]\nname = \"a\\nb\\u001b\"", {"VENTURI_MODE=verify"});
  const auto statistics = std::make_unique<Statistics>();
  statistics->record(
      {.reason = Reason::accelerated, .rule = 0, .bound = {0.5, 0, 0.25}, .largest_error = 0.375});
  statistics->learn({.native_seconds = 0.004, .raw_seconds = 0.002, .winner = Path::raw});
  const RunSummary job{.program = "caf\xe9\n", .ranks = 4, .ranks_counted = 1};
  const std::string table = summary_table(job, settings, *statistics);
  for (const char* part : {"largest error of 0.375", "abs_error 0.5, range_error 0.25",
                           R"(a\x0ab\x1b)", R"(caf\xe9\x0a)", "4 ms", "Only 1 of the ranks"}) {
    check_has(table, part);
  }
  for (std::size_t line = 0; line < table.size(); line = table.find('\n', line) + 1) {
    CHECK(table.substr(line, 9) == "venturi: ");
  }

  statistics->record({.reason = Reason::accelerated, .rule = 0, .largest_error = INFINITY});
  const Report reread = parse_report(to_json_text(make_report(job, settings, *statistics)));
  CHECK(reread.program == R"(caf\xe9\x0a)");
  CHECK(reread.rows.at(0).largest_error > 1e308);
  CHECK(reread.rows.at(0).range_error == 0.25);
  CHECK(reread.learnt.at(0).winner == "raw");
}

TEST_CASE("a report replaces only an earlier report") {
  const ScratchFolder folder;
  fs::create_symlink("real.json", folder / "link");
  CHECK(report_path_problem(folder / "link").empty());
  CHECK_FALSE(fs::exists(folder / "real.json"));
  write_empty_report(folder / "link", "first");
  write_empty_report(folder / "link", "second");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(parse_report(content_of(folder / "real.json")).program == "second");
  CHECK(std::distance(fs::directory_iterator(folder / "."), {}) == 2);

  const std::string input = folder.write("input.json", R"({"steps": 5})");
  check_has(error_of([&] { write_empty_report(input); }), "not an earlier report");
  CHECK(content_of(input) == R"({"steps": 5})");

  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  check_has(report_path_problem(folder / "pipe"), "not a regular file");
  check_has(report_path_problem(folder / "."), "is a directory");
  check_has(report_path_problem(folder / "absent/run.json"), "directory does not exist");
  check_has(report_path_problem("/dev/stderr"), "own input or output");
  CHECK(report_path_problem("/dev/null").empty());
}

}  // namespace
}  // namespace venturi::test
