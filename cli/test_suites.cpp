#include "cli/test_suites.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cli/ctest_hook.h"
#include "cli/outputs.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"
#include "elf/loaded_modules.h"
#include "options/python_settings.h"
#include "report/files.h"
#include "report/json_lines.h"

namespace cudacheck::cli {
namespace {

// The flags that say where the tests are, and which of them run. Others might start a build.
constexpr std::string_view kFlagsOfSelection =
    "--test-dir,--preset,-C,--build-config,-R,--tests-regex,-E,--exclude-regex,-L,--label-regex,"
    "-LE,--label-exclude";

Words CommandToListTests(const Words& command) {
  Words listing = {command.front(), "--show-only=json-v1"};
  for (size_t i = 1; i < command.size(); ++i) {
    std::string_view value = command[i];
    const std::string_view flag = TakeUntil(value, '=');
    if (!MatchesAny(kFlagsOfSelection, flag)) continue;
    listing.push_back(command[i]);
    if (flag == command[i] && i + 1 < command.size()) listing.push_back(command[++i]);
  }
  return listing;
}

// Tests with one command differ by their folder or their variables. Gives how many of those this
// process has, or -1 if it is not that test.
int Likeness(const nlohmann::json& test, const Words& command) {
  if (test.value("command", Words()) != command) return -1;
  int likeness = 0;
  for (const nlohmann::json& property : test.value("properties", nlohmann::json::array())) {
    if (property.at("name") == "WORKING_DIRECTORY") {
      std::error_code ignored;
      if (!std::filesystem::equivalent(property.at("value").get<std::string>(), ".", ignored))
        return -1;
    } else if (property.at("name") == "ENVIRONMENT") {
      for (const std::string& assignment : property.at("value").get<Words>()) {
        std::string_view value = assignment;
        const std::string name(TakeUntil(value, '='));
        likeness += EnvironmentVariable(name.c_str()) == value ? 1 : 0;
      }
    }
  }
  return likeness;
}

// Empty if ctest does not list it, as with the commands that discover tests.
std::string NameInList(const std::string& list, const Words& command) {
  const auto json = nlohmann::json::parse(std::ifstream(list), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return "";
  std::string name;
  int best = -1;
  for (const nlohmann::json& test : json.value("tests", nlohmann::json::array())) {
    if (const int likeness = Likeness(test, command); likeness > best) {
      best = likeness;
      name = test.value("name", "");
    }
  }
  return name;
}

// A skip must not hide the test's errors.
bool HasError(const std::vector<report::Record>& records, const std::string& test) {
  return std::ranges::any_of(records, [&](const report::Record& record) {
    const report::FindingRecord* finding = report::FindingIn(record.body);
    return finding != nullptr && finding->test == test && CountsAsError(*finding);
  });
}

// These two refuse a name that they have had: a program that ignores them would be started for
// ever.
bool FilterOutOfGoogleTest(const std::string& name, Words& command) {
  constexpr std::string_view kFlag = "--gtest_filter=";
  std::string filter = EnvironmentVariable("GTEST_FILTER");
  for (const std::string& word : command) {
    if (word.starts_with(kFlag)) filter = word.substr(kFlag.size());
  }
  if (filter.ends_with(":" + name) || filter.ends_with("-" + name)) return false;
  command.push_back(
      absl::StrCat(std::string(kFlag), filter, filter.find('-') != filter.npos ? ":" : "-", name));
  return true;
}

bool SkipInPytest(const std::string& name, Environment& environment) {
  std::string& skipped = environment[kSkippedTestsVariable];
  if (absl::StrContains("\n" + skipped, "\n" + name + "\n")) return false;
  skipped += name + "\n";
  return true;
}

}  // namespace

void NameTestsOfCtest(Job& job, const Scratch& scratch) {
  if (BaseName(job.command.front()) != "ctest") return;
  // Listing may run the test programs, to discover their tests, so they need their driver.
  Job listing{.command = CommandToListTests(job.command),
              .timeout = job.timeout,
              .output_file = scratch / "listing"};
  if (const auto path = job.environment.find("LD_LIBRARY_PATH"); path != job.environment.end())
    listing.environment.insert(*path);
  if (const int signal = RunTree(listing).interrupted_by)
    throw Refusal("the run was interrupted by " + SignalName(signal));
  // ctest may print some lines first.
  const std::string text =
      "\n" + OrRefuse(report::ReadFile(listing.output_file, report::kLargestJsonFile));
  WriteFile(scratch / "tests.json", text.substr(std::min(text.find("\n{"), text.size())));
  job.environment["LD_PRELOAD"] += ":" + scratch.Library("cudacheck/ctest_hook.so").native();
  job.environment[kTestStarterVariable] = ExecutablePath();
  job.environment[kTestListVariable] = scratch / "tests.json";
}

void StartTest(const std::string& program, const Words& command) {
  const std::string name = NameInList(EnvironmentVariable(kTestListVariable), command);
  unsetenv(kTestStarterVariable);
  unsetenv(kTestListVariable);
  const std::string options = EnvironmentVariable("CUDACHECK_OPTIONS");
  if (!name.empty()) {
    setenv("CUDACHECK_OPTIONS", absl::StrCat(options, ":", JoinSettings({{"test", name}})).c_str(),
           1);
    WriteRecords(OrRefuse(ParseOptions(options)).verdict_json,
                 {{report::NewProcessId(), report::TestRecord{name}}}, "a");
  }
  Execute(program, command);
}

std::vector<report::GapRecord> LeaveOutStoppedTests(const std::vector<report::Record>& records,
                                                    int process, const std::string& outer_test,
                                                    Job& job) {
  const std::string prefix = outer_test.empty() ? "" : outer_test + report::kWithinTest;
  // Any other command may do more than run tests, so it is not started twice.
  const bool is_pytest = std::ranges::any_of(
      job.command, [](const std::string& word) { return BaseName(word) == "pytest"; });
  std::vector<report::GapRecord> skips;
  for (const report::Record& record : records) {
    const auto* gap = std::get_if<report::GapRecord>(&record.body);
    if (gap == nullptr || !gap->needs_gpu || gap->skips_test || !gap->test.starts_with(prefix))
      continue;
    const std::string name = gap->test.substr(prefix.size());
    if (name.empty() || HasError(records, gap->test)) continue;
    const bool is_the_jobs = record.process.starts_with(absl::StrCat(process, "-"));
    // Only pytest's names have colons.
    const bool is_left_out = name.find(':') != name.npos
                                 ? (is_the_jobs || is_pytest) && SkipInPytest(name, job.environment)
                                 : is_the_jobs && FilterOutOfGoogleTest(name, job.command);
    if (is_left_out) skips.emplace_back(*gap).skips_test = true;
  }
  return skips;
}

}  // namespace cudacheck::cli
