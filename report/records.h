// What a report is made of, with addresses turned into names. Each record is one JSON line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analyzer/finding.h"
#include "operations/shortcut_totals.h"
#include "options/options.h"

namespace cudacheck::report {

struct FrameRecord {
  std::string function;  // demangled; empty without symbols
  std::string file;      // empty without line tables
  uint32_t line = 0;
  std::string module;
  uint64_t offset = 0;  // of a host frame in its module
  // Not the user's code. Such frames are kept only where a stack has no others.
  bool foreign = false;
  Address return_address = 0;  // known only inside the process
};

// The lines around a stack's innermost frame. They travel with the finding, because it may be read
// on a machine without the sources.
struct SourceExcerpt {
  uint32_t first_line = 0;
  std::vector<std::string> lines;
};

struct StackRecord {
  std::string role;
  std::vector<FrameRecord> frames;
  SourceExcerpt source;
};

struct StartRecord {
  std::string program;
  std::string device;
  bool lists_consequences = false;  // cudacheck 0.1.0 dropped them without a record
  bool lists_repeats = false;       // nor did it write a RepeatRecord
  bool withholds_findings = false;  // its stderr is not the command's, so the command shows them
};

struct FindingRecord {
  uint64_t id = 0;  // within its process
  std::string check;
  Severity severity = Severity::kError;
  std::string message;
  std::vector<std::string> details;
  std::string hint;
  std::vector<StackRecord> stacks;
  std::optional<AccessPicture> picture;
  bool in_baseline = false;
  std::vector<uint64_t> work;  // as in TimelineRecord: the two that race
  std::string cause;           // a name from report/causes.h, if one fits
  std::string test;
};

// A finding that was dropped because it follows from a reported error. Only baselines read it: a
// run in which the baseline excuses that error reports the consequence, which must be excused too.
struct ConsequenceRecord {
  FindingRecord finding;
};

// A finding at a place that has its record, but through other callers or in another test. It has
// the id of that record.
struct RepeatRecord {
  FindingRecord finding;
};

struct GapRecord {
  std::string cause;
  std::string way_out;
  std::vector<StackRecord> stacks;
  std::string test;
  bool needs_gpu = false;   // it is a feature that the CPU device lacks
  bool skips_test = false;  // under skip_unsupported; it then leaves the verdict alone
};

// A test has begun.
struct TestRecord {
  std::string name;
};

struct TimelineRecord {
  std::string what;
  std::string label;
  uint64_t bytes = 0;
  uint64_t allocation = 0;
  FrameRecord place;
  std::string stream;               // empty for what the host does
  uint64_t work = 0;                // numbers the work in streams, within its process
  std::vector<uint64_t> waits_for;  // work in other streams
  uint64_t number = 0;   // among the process's events, from 1; written only after omitted ones
  std::string variable;  // what the source calls the allocation, if that is known
};

struct Repeat {
  uint64_t finding = 0;
  uint64_t count = 0;
};

struct SuppressionUse {
  std::string rule;
  uint64_t count = 0;
};

struct LapseRecord {
  std::string check;
  std::string where;
  uint64_t count = 0;
};

struct SummaryRecord {
  std::string device;
  uint64_t errors = 0;
  uint64_t warnings = 0;
  uint64_t advice = 0;
  uint64_t in_baseline = 0;
  uint64_t calls = 0;
  uint64_t launches = 0;
  uint64_t unchecked_launches = 0;
  uint64_t undecoded_calls = 0;
  bool complete = false;
  int signal = 0;  // that the process died of
  int status = 0;  // that the program itself exited with
  uint64_t omitted_events = 0;
  std::vector<std::string> checks_not_run;
  std::vector<LapseRecord> lapses;
  std::optional<RehearsalTotals> rehearsal;
  ShortcutTotals shortcuts;
  std::vector<Repeat> repeats;
  std::vector<SuppressionUse> suppressed;
  // Only merged runs have these.
  std::vector<std::string> skipped_tests;
  std::vector<std::string> absent_from_baseline;
};

// Written by the cudacheck command: what only it knows of the process tree as a whole.
struct RunRecord {
  std::string command;
  int status = 0;
  bool program_failed = false;  // the status is the program's own, and not the checker's
  bool built = true;            // false only if the compiler rejected the code
  bool timed_out = false;
  bool cuda_is_optional = false;
  std::vector<std::string> shortfalls;  // why the run is incomplete
  std::string build_log;
};

using RecordBody =
    std::variant<StartRecord, FindingRecord, GapRecord, TimelineRecord, SummaryRecord, RunRecord,
                 ConsequenceRecord, RepeatRecord, TestRecord>;

struct Record {
  std::string process;  // unique among runs and machines
  RecordBody body;
};

// The status of a test that was skipped, as in Automake and Meson.
inline constexpr int kSkippedStatus = 77;

// A test within a test has both names, with this between them.
inline constexpr char kWithinTest[] = ": ";

// For Record::process. It starts with the pid and a hyphen.
std::string NewProcessId();

// Of a finding, a repeat or a consequence; else null.
const FindingRecord* FindingIn(const RecordBody& body);

bool CountsAsError(const FindingRecord& finding);
// Whether the program cannot go on after it, even if it is suppressed.
bool EndsTheProgram(const FindingRecord& finding);

// Counts the finding under its severity, or as part of the baseline.
void AddToTally(const FindingRecord& finding, SummaryRecord& summary);

void AddLapse(const LapseRecord& lapse, SummaryRecord& summary);

// The program's own status if it failed, else that of errors, else that of an incomplete run.
int ExitStatus(const Options& options, int program_status, const SummaryRecord& summary);

// The stack whose line heads the report: the first that has frames. If that lies in a library's
// kernel, it is the user's launch of that kernel. Null if no stack has frames.
const StackRecord* HeadlineStack(const std::vector<StackRecord>& stacks);

// The innermost frame of that stack; an empty one if there is no such stack.
FrameRecord HeadlineFrame(const std::vector<StackRecord>& stacks);

// The line of source at the stack's innermost frame; empty if it is not known.
std::string SourceLine(const StackRecord& stack);

// Equal for findings that are one report: the same check and severity at the same place, and both
// in the baseline or neither.
std::string PlaceKey(const FindingRecord& finding);

}  // namespace cudacheck::report
