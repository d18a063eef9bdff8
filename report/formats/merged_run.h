// The records of many processes as one result, with one verdict.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/excuses.h"

namespace cudacheck::report {

enum class RunVerdict : uint8_t { kClean, kErrors, kIncomplete, kDidNotBuild, kSkipped };
std::string_view NameOf(RunVerdict verdict);

struct MergedFinding {
  FindingRecord record;
  uint64_t times = 0;
  uint64_t processes = 0;
  std::vector<std::string> tests;
  bool was_shown = false;  // by a process, on the command's stderr
};

struct MergedGap {
  GapRecord record;
  bool was_shown = false;
};

struct MergedTest {
  std::string name;
  bool used_cuda = false;
  std::string skipped_because;
  std::vector<std::string> reasons_incomplete;
};

struct Timeline {
  struct Mark {
    size_t events_before = 0;
    size_t finding = 0;          // in MergedRun::findings
    std::vector<uint64_t> work;  // of a race, as this process numbered it
  };
  std::string program;
  std::vector<TimelineRecord> events;  // each with its number, and in that order
  std::vector<Mark> marks;
  uint64_t omitted_events = 0;
};

struct MergedRun {
  std::string name;
  std::vector<MergedFinding> findings;  // one for each place, in the order of discovery
  std::vector<MergedGap> gaps;
  std::vector<std::string> shortfalls;  // the other reasons why the run is incomplete
  std::vector<std::string> failures;    // of the program itself; they leave the verdict alone
  std::vector<Timeline> timelines;
  std::vector<MergedTest> tests;  // of a single run, in the order in which they began
  SummaryRecord totals;
  uint64_t processes = 0;        // but those of skipped tests
  bool crashed = false;          // or was ended from outside
  bool forfeits_points = false;  // under require_success
  // It came to its end without a CUDA call, or without the launch that was required.
  bool nothing_ran = false;
  bool built = true;
  std::string build_log;

  RunVerdict verdict() const;
  // The gaps and the shortfalls, a sentence each.
  std::vector<std::string> ReasonsIncomplete() const;
};

struct MergeRules {
  Excuses excuses;
  bool require_launch = false;
  bool strict = false;
  bool require_success = false;
};

MergedRun Merge(std::string name, const std::vector<Record>& records, const MergeRules& rules);

// Lists the baseline's entries that the run lacks, unless it may have ended before it reached them.
void NoteAbsent(const Baseline& baseline, MergedRun& run);

// One result for several. Each is judged on its own first, so if one saw no CUDA call, the whole is
// incomplete.
MergedRun Combine(const std::vector<MergedRun>& runs);

}  // namespace cudacheck::report
