#include "report/baseline.h"

#include "base/function_names.h"
#include "report/files.h"
#include "report/json_lines.h"

namespace cudacheck::report {
namespace {

std::string FunctionOf(const FindingRecord& finding) {
  const StackRecord* stack = HeadlineStack(finding.stacks);
  return stack != nullptr ? BareName(stack->frames.front().function) : "";
}

bool IsWorse(Severity one, Severity other) {
  static_assert(Severity::kError < Severity::kWarning && Severity::kWarning < Severity::kAdvice);
  return one < other;
}

}  // namespace

absl::StatusOr<Baseline> Baseline::Read(const std::string& path) {
  const absl::StatusOr<JsonLines> lines = ReadJsonLines(path);
  if (!lines.ok()) return lines.status();
  if (!lines->damage.ok()) return InFile(path, lines->damage);
  Baseline baseline;
  for (const Record& record : lines->records) {
    if (const auto* finding = std::get_if<FindingRecord>(&record.body)) baseline.Add(*finding);
  }
  return baseline;
}

void Baseline::Add(const FindingRecord& finding) {
  // A nameless function would excuse every finding of a stripped program.
  if (std::string function = FunctionOf(finding); !function.empty()) {
    Severity& worst =
        worst_.try_emplace({finding.check, std::move(function)}, finding.severity).first->second;
    if (IsWorse(finding.severity, worst)) worst = finding.severity;
  }
}

bool Baseline::Holds(const FindingRecord& finding) const {
  const auto known = worst_.find({finding.check, FunctionOf(finding)});
  return known != worst_.end() && !IsWorse(finding.severity, known->second);
}

}  // namespace cudacheck::report
