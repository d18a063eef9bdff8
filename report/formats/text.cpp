// Merged runs as text for people.
#include "base/text.h"

#include "absl/strings/str_format.h"
#include "report/formats/formats.h"

namespace cudacheck::report {

std::string FormatMerged(const MergedFinding& finding, const TextStyle& style) {
  std::string text = FormatFinding(finding.record, style);
  if (finding.times > 1 && !finding.record.in_baseline) {
    absl::StrAppendFormat(&text, "  It happened %d times", finding.times);
    if (finding.processes > 1) absl::StrAppendFormat(&text, " in %d processes", finding.processes);
    text += ".\n";
  }
  return text;
}

std::string FormatVerdict(const MergedRun& run, const TextStyle& style) {
  const RunVerdict verdict = run.verdict();
  const Tone tone = verdict == RunVerdict::kClean        ? Tone::kGood
                    : verdict == RunVerdict::kIncomplete ? Tone::kWarning
                                                         : Tone::kError;
  std::string text =
      "cudacheck: verdict: " + Paint(NameOf(verdict), tone, style) + Reservations(run.totals);
  if (run.totals.calls > 0 || !run.findings.empty()) {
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
  for (const GapRecord& gap : run.gaps) text += FormatGap(gap, document.style);
  text += FormatVerdict(run, document.style);
  if (document.runs.size() == 1) return text;
  for (const MergedRun& one : document.runs) {
    if (one.verdict() == RunVerdict::kClean) continue;
    absl::StrAppendFormat(&text, "  %-14s %s\n", NameOf(one.verdict()), Printable(one.name));
  }
  return text;
}

}  // namespace cudacheck::report
