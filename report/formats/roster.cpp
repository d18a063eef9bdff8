// A CSV table with a row for each submission.
#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "report/formats/formats.h"

namespace cudacheck::report {
namespace {

// A spreadsheet would run a cell that starts like a formula, quoted or not.
std::string TextCell(std::string_view text) {
  const std::string shown = Printable(Trim(text), 1000);
  const std::string guard = shown.find_first_of("=+-@") == 0 ? "'" : "";
  return '"' + guard + absl::StrReplaceAll(shown, {{"\"", "\"\""}}) + '"';
}

std::string Row(const MergedRun& run, const std::vector<PointsRule>& rules, bool is_unlisted) {
  std::set<std::string> checks;
  std::string first_error;
  for (const MergedFinding& finding : run.findings) {
    if (!CountsAsError(finding.record)) continue;
    checks.insert(finding.record.check);
    if (first_error.empty()) {
      first_error = finding.record.message + " at " + ShortPlace(finding.record.stacks);
    }
  }
  std::vector<std::string> notes = ReasonsToReview(run, ScoresOf(run, rules));
  const bool needs_review = !notes.empty();
  if (is_unlisted) notes.emplace_back(kUnlisted);
  SummaryRecord totals = run.totals;
  totals.skipped_tests.clear();  // they are among the reasons
  std::ranges::move(Caveats(totals), std::back_inserter(notes));
  std::ranges::move(LeftOut(totals), std::back_inserter(notes));
  notes.insert(notes.begin(), run.failures.begin(), run.failures.end());
  const std::string note = (needs_review ? "look at it: " : "") + absl::StrJoin(notes, "; ");
  return absl::StrJoin({TextCell(run.name), TextCell(NameOf(run.verdict())), PointsText(run, rules),
                        absl::StrCat(run.totals.errors), absl::StrCat(run.totals.warnings),
                        absl::StrCat(run.totals.launches), TextCell(absl::StrJoin(checks, " ")),
                        TextCell(first_error), TextCell(note)},
                       ",");
}

}  // namespace

std::string WriteRoster(const Document& document) {
  std::string table =
      "submission,verdict,points,errors,warnings,launches,checks,first_error,note\r\n";
  const Attendance attendance = document.attendance.value_or(Attendance());
  for (const MergedRun& run : document.runs)
    table += Row(run, document.points, attendance.unlisted.contains(run.name)) + "\r\n";
  for (const std::string& student : attendance.absent) {
    absl::StrAppend(&table, TextCell(student), ",", TextCell(kAbsent), ",,,,,,,",
                    TextCell("nothing was handed in"), "\r\n");
  }
  // Excel reads UTF-8 only after a byte-order mark.
  const bool is_ascii = std::ranges::all_of(table, [](unsigned char byte) { return byte < 0x80; });
  return is_ascii ? table : "\uFEFF" + table;
}

}  // namespace cudacheck::report
