#include "report/suppressions.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "options/text.h"
#include "report/files.h"
#include "report/function_names.h"

namespace cudacheck::report {
namespace {

constexpr size_t kLargestFile = 1 << 20;

bool Fits(const std::string& pattern, const SourceFrame& frame) {
  const auto fits = [&](const std::string& text) { return Matches(pattern, text); };
  // A relative path fits at any depth.
  const auto fits_path = [&](const std::string& path) {
    return fits(path) || Matches("*/" + pattern, path);
  };
  return fits(frame.function) || fits(BareName(frame.function)) || fits(frame.module) ||
         fits_path(frame.file) || fits_path(absl::StrFormat("%s:%d", frame.file, frame.line));
}

// A lambda's name has a # too, but not after a space.
std::string_view WithoutComment(std::string_view line) {
  if (line.starts_with('#')) return "";
  return Trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

}  // namespace

bool Suppression::Hides(const FindingRecord& finding) const {
  if (!Matches(check, finding.check)) return false;
  return pattern == "*" || std::ranges::any_of(finding.stacks, [&](const StackRecord& stack) {
           return std::ranges::any_of(stack.frames, [&](auto& f) { return Fits(pattern, f); });
         });
}

absl::Status NamesACheck(std::string_view pattern) {
  if (std::ranges::any_of(CheckNames(), [&](auto name) { return Matches(pattern, name); })) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrFormat("unknown check '%s'; did you mean '%s'?",
                                                    Printable(pattern, 60),
                                                    Nearest(pattern, CheckNames())));
}

absl::StatusOr<std::vector<Suppression>> ParseSuppressions(std::string_view text) {
  const absl::StatusOr<std::string_view> utf8 = AsUtf8(text);
  if (!utf8.ok()) return utf8.status();
  std::vector<Suppression> suppressions;
  size_t number = 0;
  for (const std::string_view whole_line : SplitLines(*utf8)) {
    ++number;
    std::string_view line = WithoutComment(Trim(whole_line));
    if (line.empty()) continue;
    const std::string check(Trim(TakeUntil(line, ':')));
    const std::string pattern(Trim(line));
    if (pattern.empty()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("line %d: expected check:pattern, such as leak:main, but found '%s'",
                          number, Printable(whole_line, 60)));
    }
    if (const absl::Status known = NamesACheck(check); !known.ok()) {
      return absl::InvalidArgumentError(absl::StrFormat("line %d: %s", number, known.message()));
    }
    suppressions.push_back({check, pattern});
  }
  return suppressions;
}

absl::StatusOr<std::vector<Suppression>> ReadSuppressions(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kLargestFile);
  if (!text.ok()) return text.status();
  absl::StatusOr<std::vector<Suppression>> suppressions = ParseSuppressions(*text);
  return suppressions.ok() ? suppressions : InFile(path, suppressions.status());
}

Suppression SuppressionFor(const FindingRecord& finding) {
  const StackRecord* stack = HeadlineStack(finding.stacks);
  if (stack == nullptr) return {finding.check, "*"};
  const SourceFrame& frame = stack->frames.front();
  const std::string name = frame.function.empty() ? frame.module : BareName(frame.function);
  return {finding.check, name.empty() ? "*" : name};
}

}  // namespace cudacheck::report
