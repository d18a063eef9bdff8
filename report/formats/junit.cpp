// JUnit XML: a suite for each run. It has a case for each test, one for each finding outside the
// tests, and one for the run as a whole.
#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/formats/formats.h"

namespace cudacheck::report {
namespace {

// The elements that a case may hold.
constexpr std::string_view kPassed = "system-out", kFailure = "failure", kError = "error",
                           kSkipped = "skipped";

struct TestCase {
  std::string name;
  std::string_view outcome = kPassed;
  std::string message, text;
};

std::string Attributes(const std::vector<TestCase>& cases) {
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count(cases, outcome, &TestCase::outcome);
  };
  return absl::StrFormat(R"(tests="%d" failures="%d" errors="%d" skipped="%d")", cases.size(),
                         count(kFailure), count(kError), count(kSkipped));
}

TestCase CaseOfFinding(const MergedFinding& finding, const TextStyle& style) {
  const FindingRecord& record = finding.record;
  return {NameOfPlace(record),
          record.in_baseline      ? kSkipped
          : CountsAsError(record) ? kFailure
                                  : kPassed,
          record.in_baseline ? "in the baseline" : record.message, FormatMerged(finding, style)};
}

TestCase CaseOfTest(const MergedTest& test, const std::vector<const MergedFinding*>& findings,
                    const TextStyle& style) {
  TestCase result{test.name};
  for (const MergedFinding* finding : findings) {
    FindingRecord record = finding->record;
    record.test = test.name;
    result.text += FormatFinding(record, style);
    if (CountsAsError(record) && std::exchange(result.outcome, kFailure) != kFailure)
      result.message = record.message + " at " + ShortPlace(record.stacks);
  }
  if (result.outcome == kFailure) return result;
  if (!test.reasons_incomplete.empty())
    return {test.name, kError, absl::StrJoin(test.reasons_incomplete, "; "), result.text};
  if (!test.skipped_because.empty()) return {test.name, kSkipped, test.skipped_because};
  if (!test.used_cuda && findings.empty()) return {test.name, kSkipped, "no CUDA call was seen"};
  return result;
}

std::vector<TestCase> CasesOf(const MergedRun& run, const TextStyle& style) {
  std::vector<TestCase> cases;
  std::map<std::string, std::vector<const MergedFinding*>> by_test;
  for (const MergedFinding& finding : run.findings) {
    if (finding.tests.empty()) cases.push_back(CaseOfFinding(finding, style));
    for (const std::string& test : finding.tests) by_test[test].push_back(&finding);
  }
  for (const MergedTest& test : run.tests) by_test.try_emplace(test.name);
  for (const MergedTest& test : run.tests) {
    TestCase one = CaseOfTest(test, by_test[test.name], style);
    // A test that holds others would seem to pass even where they fail.
    const auto inner = by_test.lower_bound(test.name + kWithinTest);
    const bool holds_others =
        inner != by_test.end() && inner->first.starts_with(test.name + kWithinTest);
    if (!holds_others || one.outcome != kPassed || !one.text.empty())
      cases.push_back(std::move(one));
  }
  const std::string verdict = FormatVerdict(run, style);
  if (!run.failures.empty())
    cases.push_back(
        {"the program succeeded", kFailure, absl::StrJoin(run.failures, "; "), verdict});
  TestCase whole{"the run was checked in full", kPassed, "", verdict};
  if (!run.totals.complete) {
    whole = {whole.name, kError,
             run.built ? absl::StrJoin(run.ReasonsIncomplete(), "; ") : "did not build",
             WriteText({.runs = {run}, .all = run, .style = style})};
  }
  if (run.verdict() != RunVerdict::kSkipped) cases.push_back(whole);
  return cases;
}

std::string Suite(const std::string& name, const std::vector<TestCase>& cases) {
  std::string xml =
      absl::StrFormat("  <testsuite name=\"%s\" %s>\n", EscapeMarkup(name), Attributes(cases));
  for (const TestCase& one : cases) {
    const std::string attribute =
        one.outcome == kPassed ? "" : " message=\"" + EscapeMarkup(one.message) + '"';
    absl::StrAppendFormat(
        &xml, "    <testcase name=\"%s\" classname=\"%s\" time=\"0\"><%s%s>%s</%s></testcase>\n",
        EscapeMarkup(one.name), EscapeMarkup(name), one.outcome, attribute, EscapeMarkup(one.text),
        one.outcome);
  }
  return xml + "  </testsuite>\n";
}

}  // namespace

std::string WriteJunit(const Document& document) {
  std::vector<TestCase> all;
  std::string suites;
  for (const MergedRun& run : document.runs) {
    std::vector<TestCase> cases = CasesOf(run, document.style);
    suites += Suite(run.name, cases);
    std::ranges::move(cases, std::back_inserter(all));
  }
  return absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"cudacheck\" %s>\n%s</testsuites>\n",
      Attributes(all), suites);
}

}  // namespace cudacheck::report
