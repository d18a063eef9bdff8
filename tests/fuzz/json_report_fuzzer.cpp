#include "report/formats/formats.h"
#include "report/json_lines.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck::report;

void Fuzz(std::string_view input) {
  const JsonLines lines = ParseJsonLines(input);
  std::string written;
  for (const Record& record : lines.records) written += ToJsonLine(record);
  const JsonLines again = ParseJsonLines(written);
  Require(again.damage.ok() && again.records.size() == lines.records.size(),
          "what is written can be read");

  const MergedRun run = Merge("run", lines.records, {}),
                  excused = Merge("excused", lines.records,
                                  {.excuses = {.baseline = Baseline(lines.records)}});
  Document document{.runs = {run, excused}, .points = {{"leak", 1}, {"*", 2}}};
  document.all = Combine(document.runs);
  for (const Format& format : Formats()) format.write(document);
  Require(WriteHtml(document).find("<script") == std::string::npos, "text stays text in the page");
}
