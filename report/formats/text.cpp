// Merged runs as text for people.
#include "base/text.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/formats/formats.h"

namespace cudacheck::report {

std::string FormatMerged(const MergedFinding& finding, const TextStyle& style) {
  std::string text = FormatFinding(finding.record, style);
  if (finding.times > 1 && !finding.record.in_baseline) {
    absl::StrAppendFormat(&text, "  It happened %d times", finding.times);
    if (finding.processes > 1) absl::StrAppendFormat(&text, " in %d processes", finding.processes);
    text += ".\n";
  }
  if (finding.tests.size() > 1 && !finding.record.in_baseline) {
    constexpr size_t kMostNamed = 5;
    const size_t named = std::min(finding.tests.size(), kMostNamed);
    const std::string names =
        absl::StrJoin(finding.tests.begin(), finding.tests.begin() + named, ", ");
    absl::StrAppendFormat(&text, "  These %d tests have it: %s%s\n", finding.tests.size(),
                          Printable(names, kLongestSentence),
                          named < finding.tests.size() ? ", ..." : "");
  }
  return text;
}

std::string FormatVerdict(const MergedRun& run, const TextStyle& style) {
  const RunVerdict verdict = run.verdict();
  const bool is_skipped = verdict == RunVerdict::kSkipped;
  const Tone tone = verdict == RunVerdict::kClean                      ? Tone::kGood
                    : verdict == RunVerdict::kIncomplete || is_skipped ? Tone::kWarning
                                                                       : Tone::kError;
  std::string text = "cudacheck: verdict: " + Paint(NameOf(verdict), tone, style);
  if (!is_skipped) text += Reservations(run.totals);
  if (!is_skipped && (run.totals.calls > 0 || !run.findings.empty())) {
    text += " (" + Tally(run.totals);
    text += run.processes > 1 ? "; " + Counted(run.processes, "process", "processes") + ")" : ")";
  }
  text += "\n";
  for (const std::string& reason : run.ReasonsIncomplete()) text += "  " + Printable(reason) + "\n";
  for (const std::string& failure : run.failures) text += "  " + Printable(failure) + "\n";
  for (const std::string& caveat : Caveats(run.totals)) text += "  " + caveat + "\n";
  return text;
}

std::string WriteText(const Document& document) {
  const MergedRun& run = document.all;
  std::string text = PrintableLines(run.build_log);
  for (const MergedFinding& finding : run.findings) text += FormatMerged(finding, document.style);
  for (const MergedGap& gap : run.gaps) text += FormatGap(gap.record, document.style);
  text += FormatVerdict(run, document.style);
  for (const MergedRun& one : document.runs) {
    if (document.runs.size() == 1 || one.verdict() == RunVerdict::kClean) continue;
    absl::StrAppendFormat(&text, "  %-14s %s\n", NameOf(one.verdict()), Printable(one.name));
  }
  for (const std::string& student : document.attendance.value_or(Attendance()).absent)
    absl::StrAppendFormat(&text, "  %-14s %s\n", kAbsent, Printable(student));
  return text;
}

}  // namespace cudacheck::report
