#include "tests/e2e/verdict.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace cudacheck::e2e {
namespace {

using nlohmann::json;

constexpr int kErrorStatus = 1, kIncompleteStatus = 125;

struct Finding {
  std::string check, severity;
  std::string place;  // FILE:LINE of the headline
};

bool IsInBarePtx(const json& frame) {
  return frame.value("line", 0) == 0 && frame.value("module", "").ends_with("at run time");
}

// The place that a report leads with: the innermost frame of its first stack or, where that is not
// the user's code or is PTX without a source, the launch.
std::string HeadlinePlace(const json& stacks) {
  const json* headline = nullptr;
  for (const json& stack : stacks) {
    if (stack.at("frames").empty()) continue;
    const json& frame = stack["frames"][0];
    if (headline == nullptr || (stack["role"] == "launched" &&
                                (headline->value("foreign", false) || IsInBarePtx(*headline))))
      headline = &frame;
  }
  if (headline == nullptr) return "no place";
  const std::filesystem::path file = headline->value("file", "");
  return absl::StrFormat("%s:%d", file.filename().string(), headline->value("line", 0));
}

class Verdict {
 public:
  Verdict(const Expectations& expected, const CaseRun& run) : expected_(expected), run_(run) {
    for (const ExpectedFinding& finding : expected.findings) {
      if (finding.device.empty() || finding.device == run.device) wanted_.push_back(finding);
    }
    for (const absl::string_view line : absl::StrSplit(run.json_lines, '\n', absl::SkipEmpty()))
      Read(json::parse(line));
  }

  std::vector<std::string> Complaints() && {
    if (run_.outcome.timed_out) return {"it hangs"};
    JudgeEnd();
    JudgeSummaries();
    JudgeFindings();
    JudgeText();
    return std::move(complaints_);
  }

 private:
  void Read(const json& record) {
    const std::string type = record.at("type");
    if (type == "start") unfinished_.insert(record.value("process", ""));
    if (type == "gap") gaps_.push_back(record.at("cause"));
    if (type == "finding") {
      found_.push_back(
          {record.at("check"), record.at("severity"), HeadlinePlace(record.at("stacks"))});
    }
    if (type == "summary") {
      unfinished_.erase(record.value("process", ""));
      summaries_.push_back(record);
    }
  }

  template <typename... Arguments>
  void Complain(const absl::FormatSpec<Arguments...>& format, const Arguments&... arguments) {
    complaints_.push_back(absl::StrFormat(format, arguments...));
  }

  int Total(const char* field) const {
    int total = 0;
    for (const json& summary : summaries_) total += summary.value(field, 0);
    return total;
  }

  void JudgeEnd() {
    const bool has_error = std::ranges::count(wanted_, "error", &ExpectedFinding::severity) > 0;
    const int status = expected_.status.value_or(has_error ? kErrorStatus : 0);
    if (run_.outcome.status != status)
      Complain("the exit status is %d, not %d", run_.outcome.status, status);
    // A failed assertion of the checker has this status too.
    if (status == kIncompleteStatus && gaps_.empty()) Complain("no gap explains the status");
    const bool is_correct = status == 0 && expected_.findings.empty();
    if (is_correct && !absl::StrContains("\n" + run_.outcome.out, "\nok\n"))
      Complain("it did not print ok");
    if (is_correct && Total("calls") == 0) Complain("the checker saw no CUDA call");
    // A sanitizer ends the process with the same status as a finding does.
    for (const char* sign : {"Sanitizer: ", ": runtime error: "}) {
      if (absl::StrContains(run_.outcome.err, sign)) Complain("a sanitizer reported an error");
    }
  }

  void JudgeSummaries() {
    const bool has_summary = !summaries_.empty() && unfinished_.empty();
    if (has_summary != (expected_.summary != Summary::kNone))
      Complain("%s", has_summary ? "there is a summary" : "a process left no summary");
    if (expected_.summary != Summary::kIncomplete) {
      for (const std::string& cause : gaps_) Complain("unexpected gap: %s", cause);
    }
    if (!has_summary) return;
    const bool complete =
        std::ranges::all_of(summaries_, [](const json& each) { return each["complete"] == true; });
    if (complete != (expected_.summary == Summary::kComplete))
      Complain("the summary is %s", complete ? "complete" : "incomplete");
    if (Total("unchecked_launches") > 0 && !expected_.may_launch_unchecked)
      Complain("a kernel ran unchecked");
    if (Total("errors") != std::ranges::count(found_, "error", &Finding::severity) ||
        Total("warnings") != std::ranges::count(found_, "warning", &Finding::severity)) {
      Complain("the summary miscounts the findings");
    }
  }

  void JudgeFindings() {
    std::vector<ExpectedFinding> missing = wanted_;
    for (const Finding& finding : found_) {
      const auto match = std::ranges::find_if(missing, [&](const ExpectedFinding& wanted) {
        return std::ranges::count(wanted.checks, finding.check) > 0 &&
               wanted.severity == finding.severity && wanted.place == finding.place;
      });
      if (match == missing.end()) {
        Complain("unexpected %s %s at %s", finding.check, finding.severity, finding.place);
        continue;
      }
      if (match->comes_first && &finding != &found_.front())
        Complain("%s is not the first finding", finding.check);
      if (!IsShown(finding))
        Complain("stderr does not show %s at %s", finding.check, finding.place);
      missing.erase(match);
    }
    for (const ExpectedFinding& wanted : missing) {
      Complain("missing %s %s at %s", absl::StrJoin(wanted.checks, "|"), wanted.severity,
               wanted.place);
    }
  }

  // The text has the check's name on one line, and an arrow to the place on the next.
  bool IsShown(const Finding& finding) const {
    const std::vector<std::string> lines = absl::StrSplit(run_.outcome.err, '\n');
    return std::ranges::adjacent_find(lines, [&](const std::string& one, const std::string& next) {
             return absl::StrContains(one, finding.check) && absl::StrContains(next, "--> ") &&
                    (absl::StrContains(next, finding.place + " ") ||
                     (absl::StrContains(next, "--> in ") &&
                      absl::StrContains(run_.outcome.err, finding.place + " ")));
           }) != lines.end();
  }

  void JudgeText() {
    for (const std::string& text : expected_.says) {
      if (!absl::StrContains(run_.outcome.err, text)) Complain("stderr lacks: %s", text);
    }
    for (const std::string& text : expected_.never_says) {
      if (absl::StrContains(run_.outcome.err, text)) Complain("stderr has: %s", text);
    }
    for (const std::string& text : expected_.prints) {
      if (!absl::StrContains(run_.outcome.out, text)) Complain("stdout lacks: %s", text);
    }
  }

  const Expectations& expected_;
  const CaseRun& run_;
  std::vector<ExpectedFinding> wanted_;  // on this device
  std::vector<Finding> found_;
  std::vector<std::string> gaps_;
  std::vector<json> summaries_;
  std::set<std::string> unfinished_;  // processes with a start record and no summary
  std::vector<std::string> complaints_;
};

}  // namespace

std::vector<std::string> Complaints(const Expectations& expected, const CaseRun& run) {
  return Verdict(expected, run).Complaints();
}

}  // namespace cudacheck::e2e
