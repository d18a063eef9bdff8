#include "report/excuses.h"

#include <algorithm>
#include <set>

#include "base/function_names.h"
#include "options/path_template.h"
#include "report/files.h"
#include "report/json_lines.h"

namespace cudacheck::report {
namespace {

static_assert(Severity::kError < Severity::kWarning && Severity::kWarning < Severity::kAdvice,
              "the lesser of two severities is taken for the worse");

std::string InnermostFunctionOf(const FindingRecord& finding) {
  const StackRecord* stack = HeadlineStack(finding.stacks);
  return stack != nullptr ? BareName(stack->frames.front().function) : "";
}

// Hands `parse` the text of the file that an option names, if it names one.
absl::Status Load(const std::string& path_template, size_t most_bytes, auto parse) {
  if (path_template.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> path = ExpandPath(path_template);
  const absl::StatusOr<std::string> text = path.ok() ? ReadFile(*path, most_bytes) : path;
  return text.ok() ? InFile(*path, parse(*text)) : text.status();
}

// Runs of several versions may have appended to one file, so each process speaks for itself.
void AddToBaseline(const std::vector<Record>& records, Excuses& excuses) {
  std::set<std::string> listing_processes;
  for (const auto& [process, body] : records) {
    if (const auto* start = std::get_if<StartRecord>(&body)) {
      if (start->lists_consequences) listing_processes.insert(process);
    } else if (const auto* consequence = std::get_if<ConsequenceRecord>(&body)) {
      excuses.baseline.Add(consequence->finding);
    } else if (const auto* finding = std::get_if<FindingRecord>(&body)) {
      excuses.baseline.Add(*finding);
      if (!listing_processes.contains(process)) excuses.baseline_without_consequences.Add(*finding);
    }
  }
}

}  // namespace

void Baseline::Add(const FindingRecord& finding) {
  // A nameless function would excuse every finding of a stripped program.
  if (std::string function = InnermostFunctionOf(finding); !function.empty()) {
    Severity& worst = worst_.try_emplace({finding.check, function}, finding.severity).first->second;
    worst = std::min(worst, finding.severity);
  }
}

bool Baseline::Holds(const FindingRecord& finding) const {
  const auto known = worst_.find({finding.check, InnermostFunctionOf(finding)});
  return known != worst_.end() && known->second <= finding.severity;
}

absl::StatusOr<Excuses> Excuses::Read(const Options& options) {
  Excuses excuses;
  absl::Status status = Load(options.baseline, kLargestJsonFile, [&](std::string_view text) {
    const JsonLines lines = ParseJsonLines(text);
    AddToBaseline(lines.records, excuses);
    return lines.damage;
  });
  status.Update(Load(options.suppressions, kLargestEntryFile, [&](std::string_view text) {
    const absl::StatusOr<std::vector<Suppression>> suppressions = ParseSuppressions(text);
    if (suppressions.ok()) excuses.suppressions = *suppressions;
    return suppressions.status();
  }));
  if (!status.ok()) return status;
  return excuses;
}

const Suppression* Excuses::SuppressionOf(const FindingRecord& finding) const {
  const auto rule = std::ranges::find_if(suppressions, [&](auto& s) { return s.Hides(finding); });
  return rule != suppressions.end() ? &*rule : nullptr;
}

}  // namespace cudacheck::report
