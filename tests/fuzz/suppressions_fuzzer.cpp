#include "absl/strings/str_replace.h"
#include "base/function_names.h"
#include "report/excuses.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck::report;

void Fuzz(std::string_view input) {
  const auto suppressions = ParseSuppressions(input);
  if (!suppressions.ok()) return;
  const FrameRecord frame = {"void ns::scan<int>(int*)", "/src/scan.cu", 42, "scan"};
  const FindingRecord finding{.check = "leak", .stacks = {{.frames = {frame}}}};
  for (const Suppression& suppression : *suppressions) {
    suppression.Hides(finding);
    cudacheck::Abbreviate(suppression.pattern);
  }
  const auto from_windows =
      ParseSuppressions(absl::StrReplaceAll(std::string(input), {{"\n", " \r\n\r\n"}}));
  Require(from_windows.ok() && from_windows->size() == suppressions->size(),
          "line ends, blank lines and trailing spaces change nothing");
}
