#include "report/text_format.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/function_names.h"
#include "base/text.h"

namespace cudacheck::report {
namespace {

constexpr size_t kLongestInlineSource = 100;
constexpr size_t kMostCallersOfHeadline = 6;
constexpr size_t kMostCallersOfOthers = 2;

std::string Sentence(std::string_view text) { return Printable(text, kLongestSentence); }

std::string FunctionOf(const FrameRecord& frame) {
  if (!frame.function.empty()) return Printable(Abbreviate(frame.function));
  return absl::StrFormat("%s+%#x", Printable(frame.module), frame.offset);
}

// The lines of one report below its headline.
class ReportBody {
 public:
  ReportBody(const std::vector<StackRecord>& stacks, const TextStyle& style)
      : stacks_(stacks), headline_(HeadlineStack(stacks)), style_(style) {}

  std::string Format(const std::vector<std::string>& details, std::string_view test,
                     std::string_view hint) {
    if (headline_ != nullptr) AddPlace(*headline_);
    for (const std::string& detail : details) text_ += "  " + Sentence(detail) + "\n";
    if (headline_ != nullptr) AddCallers(*headline_, "called from", kMostCallersOfHeadline);
    for (const StackRecord& stack : stacks_) {
      if (&stack == headline_ || stack.frames.empty()) continue;
      AddFrame(LabelOfRole(stack.role), stack.frames.front(), SourceLine(stack));
      AddCallers(stack, "  from", kMostCallersOfOthers);
    }
    if (!test.empty()) text_ += Label("in test") + Printable(test) + "\n";
    if (!hint.empty())
      text_ += "  " + Paint("fix:", Tone::kGood, style_) + " " + Sentence(hint) + "\n";
    return text_;
  }

 private:
  std::string Label(std::string_view label) const {
    return "  " + Paint(absl::StrFormat("%-12s", label), Tone::kQuiet, style_) + " ";
  }

  std::string Location(const FrameRecord& frame) const {
    const FrameRecord& first = headline_->frames.front();
    const bool was_named = &frame != &first && frame.file == first.file;
    const std::string_view file =
        was_named || frame.foreign ? BaseName(frame.file) : RelativeTo(style_.folder, frame.file);
    return absl::StrFormat("%s:%d", Printable(file), frame.line);
  }

  void AddPlace(const StackRecord& stack) {
    const FrameRecord& frame = stack.frames.front();
    text_ += "  " + Paint("-->", Tone::kQuiet, style_) + " ";
    if (frame.line != 0) text_ += Location(frame) + " ";
    text_ += "in " + FunctionOf(frame) + "\n";
    if (const std::string source = SourceLine(stack); !source.empty()) {
      text_ += Paint(absl::StrFormat("%5d |", frame.line), Tone::kQuiet, style_) + " " +
               Paint(Printable(source), Tone::kStrong, style_) + "\n";
    }
  }

  void AddFrame(std::string_view label, const FrameRecord& frame, std::string_view source) {
    text_ += Label(label) + FunctionOf(frame);
    if (frame.line != 0) text_ += "  " + Location(frame);
    if (!Trim(source).empty()) text_ += "   " + Printable(Trim(source), kLongestInlineSource);
    text_ += "\n";
  }

  void AddCallers(const StackRecord& stack, std::string_view label, size_t most) {
    if (stack.frames.front().foreign && &stack != headline_) return;
    const size_t callers = stack.frames.size() - 1;
    // "1 more" would take the same room as the frame itself.
    const size_t shown = callers <= most + 1 ? callers : most;
    for (size_t i = 1; i <= shown; ++i) AddFrame(label, stack.frames[i], "");
    if (shown < callers)
      absl::StrAppendFormat(&text_, "  %-12s %d more\n", "  ...", callers - shown);
  }

  const std::vector<StackRecord>& stacks_;
  const StackRecord* headline_;
  const TextStyle& style_;
  std::string text_;
};

// It never rounds a part to nothing or to all.
std::string Percent(uint64_t part, uint64_t whole) {
  const double percent = whole != 0 ? 100.0 * double(part) / double(whole) : 0;
  if (percent < 0.1) return "under 0.1%";
  return absl::StrFormat("%.1f%%", std::min(percent, 99.9));
}

}  // namespace

TextStyle TextStyle::For(ColorChoice choice, int descriptor) {
  const bool suits = isatty(descriptor) == 1 && EnvironmentVariable("TERM") != "dumb" &&
                     EnvironmentVariable("NO_COLOR").empty();
  std::error_code ignored;
  return {.color = choice == ColorChoice::kAuto ? suits : choice == ColorChoice::kAlways,
          .folder = std::filesystem::current_path(ignored)};
}

std::string Paint(std::string_view text, Tone tone, const TextStyle& style) {
  constexpr std::array kCodes = {"1;31", "1;33", "1;32", "36", "1"};  // indexed by Tone
  if (!style.color) return std::string(text);
  return absl::StrFormat("\033[%sm%s\033[0m", kCodes[static_cast<size_t>(tone)], text);
}

std::string_view RelativeTo(std::string_view folder, std::string_view file) {
  const bool is_under =
      !folder.empty() && file.starts_with(folder) && file.substr(folder.size()).starts_with('/');
  return is_under ? file.substr(folder.size() + 1) : file;
}

std::string ShortPlace(const FrameRecord& frame) {
  if (frame.line == 0) return FunctionOf(frame);
  return absl::StrFormat("%s:%d", Printable(BaseName(frame.file)), frame.line);
}

std::string ShortPlace(const std::vector<StackRecord>& stacks) {
  const StackRecord* stack = HeadlineStack(stacks);
  return stack != nullptr ? ShortPlace(stack->frames.front()) : "an unknown place";
}

std::string NameOfPlace(const FindingRecord& finding) {
  return finding.check + " at " + ShortPlace(finding.stacks);
}

std::string_view LabelOfRole(std::string_view role) {
  constexpr auto kLabels = std::to_array<std::pair<Role, std::string_view>>({
      {Role::kLaunched, "launched at"},
      {Role::kAllocated, "allocated at"},
      {Role::kFreed, "freed at"},
      {Role::kCopied, "copied at"},
      {Role::kOtherAccess, "other access"},
      {Role::kOtherWork, "other work"},
      {Role::kStream, "this stream"},
      {Role::kOtherStream, "other stream"},
      {Role::kFilled, "filled at"},
      {Role::kNullFree, "null freed"},
  });
  for (const auto& [known, label] : kLabels) {
    if (NameOf(known) == role) return label;
  }
  return "inside";
}

std::vector<std::string> LeftOut(const SummaryRecord& summary) {
  std::vector<std::string> phrases;
  if (summary.unchecked_launches > 0) {
    // One launch of a graph may run many kernels.
    const uint64_t all = std::max(summary.launches, summary.unchecked_launches);
    phrases.push_back(absl::StrFormat("%d of %s ran without checks inside",
                                      summary.unchecked_launches,
                                      Counted(all, "launch", "launches")));
  }
  if (summary.undecoded_calls > 0)
    phrases.push_back(Counted(summary.undecoded_calls, "CUDA call") + " ran without checks");
  const QuickTotals quick = summary.shortcuts.quick.value_or(QuickTotals());
  if (quick.launches > 0) {
    phrases.push_back(absl::StrFormat(
        "quick=1 ran %s of the blocks of %s, %d of %d", Percent(quick.blocks_run, quick.blocks),
        Counted(quick.launches, "launch", "launches"), quick.blocks_run, quick.blocks));
  }
  if (quick.routines > 0)
    phrases.push_back("quick=1 did not compute " + Counted(quick.routines, "library call"));
  if (const size_t tests = summary.skipped_tests.size(); tests > 0) {
    phrases.push_back(Counted(tests, "test was", "tests were") + " skipped for lack of a GPU");
  }
  for (const LapseRecord& lapse : summary.lapses) {
    const std::string times = lapse.count > 1 ? " " + Counted(lapse.count, "time") : "";
    phrases.push_back(Sentence(lapse.check + " was off" + times + " " + lapse.where));
  }
  return phrases;
}

std::string Reservations(const SummaryRecord& summary) {
  const std::vector<std::string> phrases = LeftOut(summary);
  if (phrases.empty()) return "";
  return (summary.errors == 0 && summary.complete ? ", but " : ", and ") +
         absl::StrJoin(phrases, "; ");
}

std::string Tally(const SummaryRecord& summary) {
  std::string text = summary.errors > 0 ? Counted(summary.errors, "error")
                     : summary.complete ? "no memory errors found"
                                        : "no errors in the part that was checked";
  if (summary.warnings > 0) text += ", " + Counted(summary.warnings, "warning");
  if (summary.advice > 0)
    text += ", " + Counted(summary.advice, "piece of advice", "pieces of advice");
  if (summary.in_baseline > 0)
    absl::StrAppendFormat(&text, ", %d in the baseline", summary.in_baseline);
  return text;
}

std::string Activity(const SummaryRecord& summary) {
  const std::string text = Counted(summary.calls, "CUDA call") + " and " +
                           Counted(summary.launches, "launch", "launches");
  if (summary.device == "cpu") return text + " on the CPU device, where timings mean nothing";
  return summary.device == "gpu" ? text + " on the GPU" : text;
}

std::vector<std::string> Caveats(const SummaryRecord& summary) {
  std::vector<std::string> caveats;
  if (const std::optional<RehearsalTotals>& rehearsal = summary.rehearsal) {
    std::string text = "races, barriers and missing waits were checked on a sample: ";
    text += rehearsal->launches == 0
                ? "no kernel was"
                : absl::StrFormat("some blocks of %s of %s were",
                                  Counted(rehearsal->launches, "launch", "launches"),
                                  Counted(rehearsal->kernels, "kernel"));
    text += " rehearsed on the CPU";
    if (rehearsal->given_up != 0)
      text += ", and " + Counted(rehearsal->given_up, "rehearsal") + " had to be given up";
    caveats.push_back(std::move(text));
  }
  std::vector<std::string> skipped;
  if (const uint64_t launches = summary.shortcuts.skipped_launches)
    skipped.push_back(Counted(launches, "launch", "launches"));
  if (const uint64_t routines = summary.shortcuts.skipped_routines)
    skipped.push_back(Counted(routines, "library call"));
  if (!skipped.empty()) {
    caveats.push_back("skipped as repeats of earlier work, with exact results: " +
                      absl::StrJoin(skipped, " and "));
  }
  if (!summary.checks_not_run.empty()) {
    caveats.push_back("checks that did not run: " +
                      Sentence(absl::StrJoin(summary.checks_not_run, ", ")));
  }
  for (const SuppressionUse& use : summary.suppressed) {
    caveats.push_back("suppressed " + Counted(use.count, "time") + ": " + Printable(use.rule));
  }
  for (const std::string& test : summary.skipped_tests)
    caveats.push_back("skipped: " + Sentence(test));
  for (const std::string& place : summary.absent_from_baseline)
    caveats.push_back("in the baseline, but no longer found: " + Printable(place));
  return caveats;
}

bool IsWorthTelling(const SummaryRecord& summary) {
  return summary.errors + summary.warnings + summary.advice > 0 || !summary.complete ||
         !LeftOut(summary).empty();
}

bool LacksLines(const FindingRecord& finding) {
  return std::ranges::any_of(finding.stacks, [](const StackRecord& stack) {
    return !stack.frames.empty() && !stack.frames.front().foreign && stack.frames.front().line == 0;
  });
}

std::string FormatFinding(const FindingRecord& finding, const TextStyle& style) {
  const std::string message = Sentence(finding.message);
  const std::string check = Printable(finding.check);
  if (finding.in_baseline) {
    return absl::StrFormat("cudacheck: in the baseline, not counted: %s at %s [%s]\n", message,
                           ShortPlace(finding.stacks), check);
  }
  constexpr std::array kTones = {Tone::kError, Tone::kWarning, Tone::kQuiet};  // by Severity
  const std::string severity = Paint(std::string(NameOf(finding.severity)) + ":",
                                     kTones[static_cast<size_t>(finding.severity)], style);
  return absl::StrFormat(
      "cudacheck: %s %s [%s]\n%s", severity, Paint(message, Tone::kStrong, style), check,
      ReportBody(finding.stacks, style).Format(finding.details, finding.test, finding.hint));
}

std::string FormatGap(const GapRecord& gap, const TextStyle& style) {
  return absl::StrFormat("cudacheck: %s %s\n%s",
                         Paint(gap.skips_test ? "skipped:" : "not checked:", Tone::kWarning, style),
                         Paint(Sentence(gap.cause), Tone::kStrong, style),
                         ReportBody(gap.stacks, style).Format({}, gap.test, gap.way_out));
}

std::string FormatSummary(const SummaryRecord& summary, const TextStyle& style) {
  const Tone tone = summary.errors > 0 ? Tone::kError
                    : summary.complete ? Tone::kGood
                                       : Tone::kWarning;
  const std::string tally = (summary.complete ? "" : "incomplete: ") + Tally(summary);
  std::string text = "cudacheck: " + Paint(tally, tone, style) + Reservations(summary) + " (" +
                     Activity(summary) + ")\n";
  for (const std::string& caveat : Caveats(summary)) text += "  " + caveat + "\n";
  return text;
}

}  // namespace cudacheck::report
