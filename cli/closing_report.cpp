#include "cli/closing_report.h"

#include <unistd.h>

#include <map>

#include "base/text.h"
#include "cli/refusal.h"
#include "report/formats/formats.h"

namespace cudacheck::cli {
namespace {

void Print(const std::string& text) { std::fputs(text.c_str(), stderr); }

void PrintWithheld(const report::MergedRun& run, const Options& options,
                   const report::TextStyle& style) {
  std::map<std::pair<Severity, bool>, uint64_t> shown;
  uint64_t not_shown = 0;
  bool lacks_lines = false;
  for (const report::MergedFinding& finding : run.findings) {
    const report::FindingRecord& record = finding.record;
    if (finding.was_shown) continue;
    if (options.max_reports != 0 &&
        ++shown[{record.severity, record.in_baseline}] > options.max_reports) {
      ++not_shown;
      continue;
    }
    Print(FormatMerged(finding, style));
    if (options.print_suppressions) Print(FormatSuppressionFor(record));
    lacks_lines = lacks_lines || (!record.in_baseline && LacksLines(record));
  }
  if (lacks_lines) Say(report::kHowToGetLines);
  if (not_shown > 0)
    Say(Counted(not_shown, "further finding") + " not printed; max_reports=0 prints them");
  for (const auto& [gap, was_shown] : run.gaps) {
    if (!was_shown) Print(FormatGap(gap, style));
  }
}

}  // namespace

void PrintClosingReport(const report::MergedRun& run, const Options& options) {
  const report::TextStyle style = report::TextStyle::For(options.color, STDERR_FILENO);
  PrintWithheld(run, options, style);
  if (!options.quiet || IsWorthTelling(run.totals)) Print(FormatVerdict(run, style));
  if (!run.nothing_ran || run.totals.calls > 0) return;
  const bool is_filtered = !options.programs.empty() || !options.skip_programs.empty();
  Print(is_filtered ? "  --programs or --skip-programs may have left the CUDA program out\n"
                    : "  `cudacheck doctor PROGRAM` may say why\n");
}

}  // namespace cudacheck::cli
