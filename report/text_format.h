// Records as text for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/records.h"

namespace cudacheck::report {

inline constexpr size_t kLongestSentence = 2000;

struct TextStyle {
  bool color = false;
  std::string folder;  // paths under it are shown relative to it

  // For output to `descriptor`, from the working directory.
  static TextStyle For(ColorChoice choice, int descriptor);
};

enum class Tone : uint8_t { kError, kWarning, kGood, kQuiet, kStrong };
std::string Paint(std::string_view text, Tone tone, const TextStyle& style);

// `file` relative to `folder`, if it lies under it.
std::string_view RelativeTo(std::string_view folder, std::string_view file);

// "scan.cu:42", or without line tables the function.
std::string ShortPlace(const FrameRecord& frame);
std::string ShortPlace(const std::vector<StackRecord>& stacks);
// "leak at scan.cu:42".
std::string NameOfPlace(const FindingRecord& finding);

// "allocated at", "launched at", ...
std::string_view LabelOfRole(std::string_view role);

// A phrase each for the launches and calls that ran unchecked, and for the checks that lapsed.
// These are what `strict` forbids.
std::vector<std::string> LeftOut(const SummaryRecord& summary);
inline constexpr char kNotStrictlyChecked[] = "strict is on, and a part of the run was left out";

// What follows a verdict: ", but 4 of 4 launches ran without checks inside". It may be empty.
std::string Reservations(const SummaryRecord& summary);

// "2 errors, 1 warning", or "no memory errors found".
std::string Tally(const SummaryRecord& summary);

// "12 CUDA calls and 2 launches on the GPU".
std::string Activity(const SummaryRecord& summary);

// The sentences below a verdict: on sampling, shortcuts, checks that did not run, suppressions,
// skipped tests and the baseline.
std::vector<std::string> Caveats(const SummaryRecord& summary);

// Whether a quiet run has to show its summary.
bool IsWorthTelling(const SummaryRecord& summary);

// Whether the user's own code appears in it without a line, and what to do then.
bool LacksLines(const FindingRecord& finding);
inline constexpr char kHowToGetLines[] =
    "to see files and lines, compile with nvcc -g -lineinfo, or run: cudacheck build -- make -B";

// These give whole lines.
std::string FormatFinding(const FindingRecord& finding, const TextStyle& style);
std::string FormatGap(const GapRecord& gap, const TextStyle& style);
std::string FormatSummary(const SummaryRecord& summary, const TextStyle& style);

}  // namespace cudacheck::report
