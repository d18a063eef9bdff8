#include "report/baseline.h"

#include "report/files.h"
#include "report/function_names.h"
#include "report/json_lines.h"

namespace cudacheck::report {
namespace {

std::string FunctionOf(const FindingRecord& finding) {
  const StackRecord* stack = HeadlineStack(finding.stacks);
  return stack != nullptr ? BareName(stack->frames.front().function) : "";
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
    known_.emplace(finding.check, std::move(function));
  }
}

bool Baseline::Holds(const FindingRecord& finding) const {
  return known_.contains({finding.check, FunctionOf(finding)});
}

}  // namespace cudacheck::report
