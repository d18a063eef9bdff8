// The log that ctest -T memcheck reads. It counts a line that has the prefix, one space and a
// capitalised word, and takes the whole line for the category. So only constant headlines have the
// prefix, and the user's text never has.
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "report/formats/formats.h"

namespace cudacheck::report {
namespace {

std::string Headline(const FindingRecord& finding) {
  if (finding.check == NameOf(Check::kLeak)) {
    // A leak's message starts with its size.
    const uint64_t bytes = std::strtoull(finding.message.c_str(), nullptr, 10);
    return absl::StrFormat("Leaked %d bytes at %s", bytes, ShortPlace(finding.stacks));
  }
  std::string category = Printable(finding.check);
  if (!category.empty()) category[0] = absl::ascii_toupper(category[0]);
  return category;
}

std::string Indented(const std::string& text) {
  std::string indented;
  for (const std::string_view line : SplitLines(text)) {
    // ctest looks for its prefix anywhere in a line.
    indented += "    " + absl::StrReplaceAll(std::string(line), {{"========", "=======-"}}) + "\n";
  }
  return indented;
}

}  // namespace

std::string WriteSanitizerLog(const Document& document) {
  const MergedRun& run = document.all;
  std::string log = "========= CUDACHECK " CUDACHECK_VERSION "\n";
  for (const MergedFinding& finding : run.findings) {
    if (CountsAsError(finding.record)) log += "========= " + Headline(finding.record) + "\n";
    log += Indented(FormatMerged(finding, document.style));
  }
  if (!run.totals.complete) log += "========= Incomplete run\n";
  log += Indented(FormatVerdict(run, document.style));
  const uint64_t defects = run.totals.errors + (run.totals.complete ? 0 : 1);
  return log + "========= ERROR SUMMARY: " + Counted(defects, "error") + "\n";
}

}  // namespace cudacheck::report
