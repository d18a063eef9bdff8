#include "absl/strings/str_replace.h"
#include "report/formats/class_list.h"
#include "report/formats/line_hash.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck::report;

void Fuzz(std::string_view input) {
  Require(!LineHashes(input).empty(), "every text has a line");
  const std::vector<std::string> runs = {"results/ada.jsonl", "bo/run.jsonl", "007.jsonl"};
  const auto attendance = TakeAttendance(input, runs);
  if (!attendance.ok() || input.find('\r') != input.npos) return;
  const auto from_windows =
      TakeAttendance(absl::StrReplaceAll(std::string(input), {{"\n", "\r\n"}}), runs);
  Require(from_windows.ok() && from_windows->absent == attendance->absent,
          "line ends change nothing");
}
