// JUnit XML: a suite for each run, with a case for each finding and one for the run as a whole.
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/formats/formats.h"

namespace cudacheck::report {
namespace {

struct Counts {
  size_t tests = 0;
  size_t failures = 0;
  size_t errors = 0;
  size_t skipped = 0;

  std::string Attributes() const {
    return absl::StrFormat(R"(tests="%d" failures="%d" errors="%d" skipped="%d")", tests, failures,
                           errors, skipped);
  }
};

std::string Outcome(std::string_view tag, std::string_view message, std::string_view text) {
  return absl::StrFormat(R"(<%s message="%s">%s</%s>)", tag, EscapeMarkup(message),
                         EscapeMarkup(text), tag);
}

std::string Output(std::string_view text) {
  return "<system-out>" + EscapeMarkup(text) + "</system-out>";
}

std::string Suite(const MergedRun& run, const TextStyle& style, Counts& total) {
  Counts counts;
  std::string cases;
  const auto count = [&](size_t Counts::*kind) {
    ++(counts.*kind);
    ++(total.*kind);
  };
  const auto add = [&](const std::string& name, const std::string& body) {
    count(&Counts::tests);
    absl::StrAppendFormat(&cases,
                          "    <testcase name=\"%s\" classname=\"%s\" time=\"0\">%s</testcase>\n",
                          EscapeMarkup(name), EscapeMarkup(run.name), body);
  };

  for (const MergedFinding& finding : run.findings) {
    const FindingRecord& record = finding.record;
    const std::string name = record.check + " at " + ShortPlace(record.stacks);
    const std::string text = FormatMerged(finding, style);
    if (record.in_baseline) {
      count(&Counts::skipped);
      add(name, Outcome("skipped", "in the baseline", text));
    } else if (CountsAsError(record)) {
      count(&Counts::failures);
      add(name, Outcome("failure", record.message, text));
    } else {
      add(name, Output(text));
    }
  }
  if (!run.failures.empty()) {
    count(&Counts::failures);
    add("the program succeeded",
        Outcome("failure", absl::StrJoin(run.failures, "; "), FormatVerdict(run, style)));
  }
  if (run.totals.complete) {
    add("the run was checked in full", Output(FormatVerdict(run, style)));
  } else {
    count(&Counts::errors);
    const std::string why =
        run.built ? absl::StrJoin(run.ReasonsIncomplete(), "; ") : "did not build";
    add("the run was checked in full",
        Outcome("error", why, WriteText({.runs = {run}, .all = run, .style = style})));
  }
  return absl::StrFormat("  <testsuite name=\"%s\" %s>\n%s  </testsuite>\n", EscapeMarkup(run.name),
                         counts.Attributes(), cases);
}

}  // namespace

std::string WriteJunit(const Document& document) {
  Counts total;
  std::string suites;
  for (const MergedRun& run : document.runs) suites += Suite(run, document.style, total);
  return absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"cudacheck\" %s>\n%s</testsuites>\n",
      total.Attributes(), suites);
}

}  // namespace cudacheck::report
