#include "report/records.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"

namespace cudacheck::report {
namespace {

std::string KeyOf(const FrameRecord& frame) {
  if (frame.line != 0) return absl::StrCat(frame.file, ":", frame.line);
  return absl::StrCat(frame.function, " ", frame.module, "+", frame.offset);
}

}  // namespace

std::string NewProcessId() {
  // The time is added because process ids repeat, above all in containers.
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return absl::StrCat(getpid(), "-", absl::Hex(std::chrono::nanoseconds(now).count()));
}

const FindingRecord* FindingIn(const RecordBody& body) {
  if (const auto* repeat = std::get_if<RepeatRecord>(&body)) return &repeat->finding;
  if (const auto* consequence = std::get_if<ConsequenceRecord>(&body)) return &consequence->finding;
  return std::get_if<FindingRecord>(&body);
}

bool CountsAsError(const FindingRecord& finding) {
  return finding.severity == Severity::kError && !finding.in_baseline;
}

bool EndsTheProgram(const FindingRecord& finding) {
  return finding.check == NameOf(Check::kHostDeref);
}

void AddToTally(const FindingRecord& finding, SummaryRecord& summary) {
  ++(finding.in_baseline                      ? summary.in_baseline
     : finding.severity == Severity::kError   ? summary.errors
     : finding.severity == Severity::kWarning ? summary.warnings
                                              : summary.advice);
}

void AddLapse(const LapseRecord& lapse, SummaryRecord& summary) {
  const auto known = std::ranges::find_if(summary.lapses, [&](const LapseRecord& each) {
    return each.check == lapse.check && each.where == lapse.where;
  });
  if (known == summary.lapses.end()) return summary.lapses.push_back(lapse);
  known->count += lapse.count;
}

int ExitStatus(const Options& options, int program_status, const SummaryRecord& summary) {
  // Only the low byte of a status reaches the parent, so exit(256) is a success.
  if (static_cast<uint8_t>(program_status) != 0) return program_status;
  if (summary.errors > 0 && options.exitcode != 0) return options.exitcode;
  return summary.complete ? 0 : kIncompleteStatus;
}

const StackRecord* HeadlineStack(const std::vector<StackRecord>& stacks) {
  const auto first =
      std::ranges::find_if(stacks, [](auto& stack) { return !stack.frames.empty(); });
  if (first == stacks.end()) return nullptr;
  const auto launch = std::find_if(first, stacks.end(), [](const StackRecord& stack) {
    return stack.role == NameOf(Role::kLaunched) && !stack.frames.empty() &&
           !stack.frames.front().foreign;
  });
  return first->frames.front().foreign && launch != stacks.end() ? &*launch : &*first;
}

FrameRecord HeadlineFrame(const std::vector<StackRecord>& stacks) {
  const StackRecord* stack = HeadlineStack(stacks);
  return stack != nullptr ? stack->frames.front() : FrameRecord();
}

std::string SourceLine(const StackRecord& stack) {
  if (stack.frames.empty()) return "";
  const uint32_t index = stack.frames.front().line - stack.source.first_line;
  return index < stack.source.lines.size() ? stack.source.lines[index] : "";
}

std::string PlaceKey(const FindingRecord& finding) {
  std::string key = absl::StrCat(finding.check, " ", static_cast<int>(finding.severity),
                                 finding.in_baseline ? "=" : "");
  const StackRecord* stack = HeadlineStack(finding.stacks);
  if (stack == nullptr) return key + " " + finding.message;
  // Leaks through one helper that allocates are told apart by its callers, since each of those
  // lacks a free of its own.
  const size_t depth = finding.check == NameOf(Check::kLeak) ? 2 : 1;
  for (size_t i = 0; i < std::min(depth, stack->frames.size()); ++i) {
    absl::StrAppend(&key, " ", KeyOf(stack->frames[i]));
  }
  return key;
}

}  // namespace cudacheck::report
