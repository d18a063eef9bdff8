#include "report/excuses.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/function_names.h"
#include "base/text.h"
#include "report/files.h"
#include "report/json_lines.h"

namespace cudacheck::report {
namespace {

bool Fits(const std::string& pattern, const FrameRecord& frame) {
  const auto fits = [&](const std::string& text) { return Matches(pattern, text); };
  // A relative path fits at any depth.
  const auto fits_path = [&](const std::string& path) {
    return fits(path) || Matches("*/" + pattern, path);
  };
  return fits(frame.function) || fits(BareName(frame.function)) || fits(frame.module) ||
         fits_path(frame.file) || fits_path(absl::StrFormat("%s:%d", frame.file, frame.line));
}

// Hands `parse` the text of the file that an option names, if it names one.
absl::Status Load(const std::string& path_template, size_t most_bytes, auto parse) {
  if (path_template.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> path = ExpandPath(path_template);
  const absl::StatusOr<std::string> text = path.ok() ? ReadFile(*path, most_bytes) : path;
  return text.ok() ? InFile(*path, parse(*text)) : text.status();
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
  std::vector<Suppression> suppressions;
  const absl::Status status = ForEachEntry(text, [&](std::string_view line) {
    std::string_view rest = line;
    const std::string check(Trim(TakeUntil(rest, ':')));
    if (Trim(rest).empty()) {
      return absl::InvalidArgumentError(
          "expected check:pattern, such as leak:scan.cu:42, but found '" + Printable(line, 60) +
          "'");
    }
    suppressions.push_back({check, std::string(Trim(rest))});
    return NamesACheck(check);
  });
  if (!status.ok()) return status;
  return suppressions;
}

Suppression SuppressionFor(const FindingRecord& finding) {
  const FrameRecord frame = HeadlineFrame(finding.stacks);
  if (frame.line != 0) {
    return {finding.check, absl::StrFormat("%s:%d", BaseName(frame.file), frame.line)};
  }
  const std::string name = frame.function.empty() ? frame.module : BareName(frame.function);
  return {finding.check, name.empty() ? "*" : name};
}

std::string FormatSuppressionFor(const FindingRecord& finding) {
  return "  to suppress it: " + Printable(SuppressionFor(finding).Text()) + "\n";
}

absl::StatusOr<Excuses> Excuses::Read(const Options& options) {
  Excuses excuses;
  absl::Status status = Load(options.baseline, kLargestJsonFile, [&](std::string_view text) {
    const JsonLines lines = ParseJsonLines(text);
    excuses.baseline = Baseline(lines.records);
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
