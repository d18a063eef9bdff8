// JUnit XML: a suite for each run, with a case for each finding and one for the run as a whole.
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/formats/formats.h"

namespace cudacheck::report {
namespace {

// The number of test cases by the element that they hold, such as "failure".
using CaseCounts = std::map<std::string_view, size_t>;

std::string Attributes(CaseCounts counts) {
  const size_t tests =
      counts["system-out"] + counts["failure"] + counts["error"] + counts["skipped"];
  return absl::StrFormat(R"(tests="%d" failures="%d" errors="%d" skipped="%d")", tests,
                         counts["failure"], counts["error"], counts["skipped"]);
}

std::string Suite(const MergedRun& run, const TextStyle& style, CaseCounts& total) {
  CaseCounts counts;
  std::string cases;
  const auto add = [&](const std::string& name, std::string_view tag, const std::string& message,
                       const std::string& text) {
    ++counts[tag];
    ++total[tag];
    const std::string attribute =
        tag == "system-out" ? "" : " message=\"" + EscapeMarkup(message) + '"';
    absl::StrAppendFormat(
        &cases, "    <testcase name=\"%s\" classname=\"%s\" time=\"0\"><%s%s>%s</%s></testcase>\n",
        EscapeMarkup(name), EscapeMarkup(run.name), tag, attribute, EscapeMarkup(text), tag);
  };

  for (const MergedFinding& finding : run.findings) {
    const FindingRecord& record = finding.record;
    add(record.check + " at " + ShortPlace(record.stacks),
        record.in_baseline      ? "skipped"
        : CountsAsError(record) ? "failure"
                                : "system-out",
        record.in_baseline ? "in the baseline" : record.message, FormatMerged(finding, style));
  }
  const std::string verdict = FormatVerdict(run, style);
  if (!run.failures.empty())
    add("the program succeeded", "failure", absl::StrJoin(run.failures, "; "), verdict);
  if (run.totals.complete) {
    add("the run was checked in full", "system-out", "", verdict);
  } else {
    add("the run was checked in full", "error",
        run.built ? absl::StrJoin(run.ReasonsIncomplete(), "; ") : "did not build",
        WriteText({.runs = {run}, .all = run, .style = style}));
  }
  return absl::StrFormat("  <testsuite name=\"%s\" %s>\n%s  </testsuite>\n", EscapeMarkup(run.name),
                         Attributes(counts), cases);
}

}  // namespace

std::string WriteJunit(const Document& document) {
  CaseCounts total;
  std::string suites;
  for (const MergedRun& run : document.runs) suites += Suite(run, document.style, total);
  return absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"cudacheck\" %s>\n%s</testsuites>\n",
      Attributes(total), suites);
}

}  // namespace cudacheck::report
