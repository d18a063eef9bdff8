#include "report/process_report.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/function_names.h"
#include "base/text.h"
#include "elf/loaded_modules.h"

#include "report/json_lines.h"

namespace cudacheck::report {
namespace {

constexpr size_t kMostFilings = 1 << 16;  // it is a cache, and is emptied when full
constexpr size_t kMostRoutes = 10000;
constexpr size_t kMostGaps = 20;
constexpr size_t kMostRepeatLines = 10;
constexpr char kTryQuick[] = "; --quick (quick=1) runs only a sample of such work";

bool AsksToStop(int signal) {
  constexpr std::array kSignals = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGALRM, SIGXCPU};
  return std::ranges::find(kSignals, signal) != kSignals.end();
}

// The summary's optional fields, each behind a comma. Does not allocate.
std::array<char, 256> FieldsOf(const ShortcutTotals& totals) {
  std::array<char, 256> text{};
  size_t used = 0;
  if (totals.skipped_launches != 0 || totals.skipped_routines != 0) {
    used =
        absl::SNPrintF(text.data(), text.size(), R"(,"skipped_launches":%d,"skipped_routines":%d)",
                       totals.skipped_launches, totals.skipped_routines);
  }
  if (const std::optional<QuickTotals>& quick = totals.quick) {
    absl::SNPrintF(text.data() + used, text.size() - used,
                   R"(,"quick":{"launches":%d,"blocks":%d,"blocks_run":%d,"routines":%d})",
                   quick->launches, quick->blocks, quick->blocks_run, quick->routines);
  }
  return text;
}

// Each severity has its own quota of places, and so has the baseline (nullopt).
std::optional<Severity> QuotaOf(const FindingRecord& finding) {
  return finding.in_baseline ? std::nullopt : std::optional(finding.severity);
}

// Equal for repeats of a finding. Unlike PlaceKey, it needs no symbols.
std::vector<uint32_t> RepeatKey(const Finding& finding) {
  std::vector<uint32_t> key = {static_cast<uint32_t>(finding.check),
                               static_cast<uint32_t>(finding.severity)};
  for (const Trace& trace : finding.traces) key.push_back(static_cast<uint32_t>(trace.stack));
  // Without a stack, only the message tells findings apart.
  if (std::ranges::all_of(finding.traces, [](auto t) { return t.stack == StackId::kNone; })) {
    key.push_back(std::hash<std::string>()(finding.message));
  }
  return key;
}

// Baselines and tests tell apart the ways to one place.
std::string RouteKey(const FindingRecord& finding) {
  return absl::StrCat(PlaceKey(finding), "\n", absl::StrJoin(CallPath(finding), "\n"), "\n",
                      finding.test);
}

Address FirstReturnAddress(const std::vector<StackRecord>& stacks) {
  for (const StackRecord& stack : stacks) {
    if (!stack.frames.empty() && stack.frames[0].return_address != 0)
      return stack.frames[0].return_address;
  }
  return 0;
}

// Whether the source that a stack shows was changed after the executable had been built from it.
bool IsNewerThanProgram(const StackRecord* stack) {
  if (stack == nullptr || stack->source.lines.empty()) return false;
  const FrameRecord& frame = stack->frames.front();
  std::error_code ignored;
  return frame.module == BaseName(ExecutablePath()) &&
         std::filesystem::last_write_time(frame.file, ignored) >
             std::filesystem::last_write_time(kExecutableLink, ignored);
}

}  // namespace

void ProcessReport::Start(std::string_view device, std::string_view description) {
  if (!summary_.device.empty()) return;
  summary_.device = device;
  Begin();
  if (settings_.options.device == DeviceChoice::kAuto && !description.empty() && !IsQuiet())
    Note(description);
}

void ProcessReport::Begin() {
  if (!process_.empty()) return;
  process_ = NewProcessId();
  Open(settings_.options.log_path, log_);
  Open(settings_.options.json, json_);
  Open(settings_.options.verdict_json, json_);
  WriteJson(StartRecord{.program = ExecutablePath(),
                        .device = summary_.device,
                        .lists_consequences = true,
                        .lists_repeats = true,
                        .withholds_findings = settings_.withholds_findings});
  EnterTest("");
}

void ProcessReport::EnterTest(const std::string& name) {
  Begin();
  test_ = FullTestName(name);
  if (!test_.empty() && tests_.insert(test_).second) WriteJson(TestRecord{test_});
}

// ctest mostly runs one of GoogleTest's tests under that test's own name.
std::string ProcessReport::FullTestName(const std::string& inner) const {
  const std::string& outer = settings_.options.test;
  if (outer.empty()) return inner;
  return outer.ends_with(inner) ? outer : outer + kWithinTest + inner;
}

void ProcessReport::Open(const std::string& path_template, std::list<Output>& outputs) {
  if (path_template.empty()) return;
  const absl::StatusOr<std::string> path = ExpandPath(path_template);
  if (path.ok()) {
    // Relative to where the program started, wherever it has moved since.
    outputs.emplace_back((std::filesystem::path(settings_.style.folder) / *path).string());
  } else {
    LoseOutput(absl::StrCat(path_template, ": ", path.status().message()));
  }
}

ProcessReport::Reported ProcessReport::Report(const Finding& finding) {
  const uint64_t errors_before = summary_.errors;
  if (filings_.size() >= kMostFilings) filings_.clear();
  const auto [entry, is_new] = filings_.try_emplace(RepeatKey(finding));
  Filing& filing = entry->second;
  if (is_new && !resolver_.IsLibrarysOwn(finding)) {
    const FindingRecord record = RecordOf(finding);
    filing = File(record);
    if (filing.place) filing.fate = places_[*filing.place].fate;
    if (settings_.excuses.baseline.HidesConsequencesOf(record))
      filing.fate = Fate::kExcusedWithConsequences;
  }
  if (filing.place) ++places_[*filing.place].count;
  if (filing.suppression) ++suppression_uses_[filing.suppression];
  CHECK(summary_.errors == errors_before || is_new);
  return {filing.fate,
          summary_.errors > errors_before ? std::optional(filing.return_address) : std::nullopt};
}

void ProcessReport::Drop(const Finding& finding) {
  if (dropped_.size() >= kMostFilings) dropped_.clear();
  if (consequence_routes_.size() >= kMostPlaces || !dropped_.insert(RepeatKey(finding)).second)
    return;
  Begin();
  FindingRecord record = RecordOf(finding);
  StartAtUsersSource(record);
  record.test.clear();
  if (consequence_routes_.insert(RouteKey(record)).second) WriteJson(ConsequenceRecord{record});
}

FindingRecord ProcessReport::RecordOf(const Finding& finding) {
  FindingRecord record = resolver_.RecordOf(finding);
  record.test = FullTestName(record.test);
  return record;
}

ProcessReport::Filing ProcessReport::File(FindingRecord record) {
  Begin();
  if (const Suppression* suppression = settings_.excuses.SuppressionOf(record)) {
    ReportGapIfFatal(record);
    return {.suppression = suppression};
  }
  // Suppressions may name the frames that go here.
  StartAtUsersSource(record);
  AddSources(record.stacks);
  record.in_baseline = settings_.excuses.baseline.Holds(record, baseline_claims_);
  const bool is_new_route = routes_.size() < kMostRoutes && routes_.insert(RouteKey(record)).second;
  const std::string key = PlaceKey(record);
  if (const auto known = place_by_key_.find(key); known != place_by_key_.end()) {
    record.id = known->second;
    if (is_new_route) WriteJson(RepeatRecord{record});
    return {.place = known->second};
  }
  if (record.in_baseline) ReportGapIfFatal(record);
  AddToTally(record, summary_);
  if (++places_by_quota_[QuotaOf(record)] > kMostPlaces) {
    ++places_not_shown_;
    return {};
  }
  record.id = places_.size();
  for (const EventBacklog::Entry& entry : backlog_.TakeAround(record.work)) {
    --summary_.omitted_events;
    WriteEvent(entry.event, entry.number);
  }
  WriteJson(record);
  place_by_key_[key] = record.id;
  places_.push_back({.name = NameOfPlace(record), .fate = Show(record)});
  return {.place = record.id, .return_address = FirstReturnAddress(record.stacks)};
}

void ProcessReport::ReportGapIfFatal(const FindingRecord& finding) {
  if (!EndsTheProgram(finding)) return;
  ReportGap({.cause = "the program ends early at a " + finding.check + " that is not counted",
             .way_out = "correct the code at " + ShortPlace(finding.stacks) + "."});
}

Fate ProcessReport::Show(const FindingRecord& finding) {
  const uint64_t most = settings_.options.max_reports;
  if (most != 0 && places_by_quota_[QuotaOf(finding)] > most) {
    ++places_not_shown_;
    return Fate::kExcused;
  }
  std::string text = FormatFinding(finding, settings_.style);
  if (settings_.options.print_suppressions) text += FormatSuppressionFor(finding);
  WriteReport(text);
  if (finding.in_baseline) return Fate::kExcused;
  if (LacksLines(finding) && !std::exchange(said_no_lines_, true))
    WriteReport(absl::StrCat("cudacheck: ", kHowToGetLines, "\n"));
  if (IsNewerThanProgram(HeadlineStack(finding.stacks)) && !std::exchange(said_stale_, true)) {
    Note(std::string(BaseName(HeadlineFrame(finding.stacks).file)) +
         " is newer than the program, so its lines may have moved; rebuild");
  }
  return Fate::kCounted;
}

void ProcessReport::ReportGap(const Gap& gap, bool is_only_test) {
  const bool needs_gpu = gap.way_out == kRunOnGpu;
  const bool skips_test = settings_.options.skip_unsupported && !settings_.options.strict &&
                          needs_gpu && is_only_test && summary_.complete && summary_.errors == 0;
  summary_.complete = false;
  if (gap_causes_.size() >= kMostGaps || !gap_causes_.insert(gap.cause).second) return;
  Begin();
  GapRecord record{.cause = gap.cause,
                   .way_out = gap.way_out,
                   .stacks = resolver_.Resolve(gap.traces),
                   .test = test_,
                   .needs_gpu = needs_gpu,
                   .skips_test = skips_test};
  AddSources(record.stacks);
  WriteJson(record);
  WriteReport(FormatGap(record, settings_.style));
  is_skipped_ = skips_test;
  // These are GoogleTest's words, which gtest_discover_tests has ctest look for.
  if (skips_test) settings_.standard_error.Write("[  SKIPPED ] by cudacheck: it needs a GPU\n");
}

void ProcessReport::ReportLapse(const Lapse& lapse) {
  AddLapse({std::string(lapse.check), std::string(lapse.where), 1}, summary_);
}

void ProcessReport::Record(const TimelineEvent& event) {
  if (++events_ > kMostEvents) {
    ++summary_.omitted_events;
    backlog_.Add(events_, event);
  } else {
    WriteEvent(event, /*number=*/0);
  }
}

void ProcessReport::WriteEvent(const TimelineEvent& event, uint64_t number) {
  Begin();
  const std::string label = Demangle(event.label);
  const std::vector<FrameRecord> frames = resolver_.UserFramesOf(event.stack, label);
  WriteJson(TimelineRecord{.what = std::string(event.what),
                           .label = label,
                           .bytes = event.bytes,
                           .allocation = event.allocation,
                           .place = frames.empty() ? FrameRecord() : frames.front(),
                           .stream = event.stream,
                           .work = event.work,
                           .waits_for = event.waits_for,
                           .number = number,
                           .variable = std::string(event.variable)});
}

void ProcessReport::Note(std::string_view text) {
  Begin();
  WriteText("cudacheck: " + Printable(text, kLongestSentence) + "\n");
}

void ProcessReport::NoteSlowWork(const SlowWork& work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kLongestSilence(2);
  Begin();
  const std::string_view advice = settings_.options.quick ? "" : kTryQuick;
  if (last_words_.name != work.name || last_words_.stack != work.stack) {
    GapRecord gap{.way_out = "look for an endless loop, use a smaller input, or run on a GPU.",
                  .stacks = resolver_.Resolve({{Role::kLaunched, work.stack}}),
                  .test = test_};
    AddSources(gap.stacks);
    const std::string subject = work.name + ", launched at " + ShortPlace(gap.stacks);
    gap.cause = "the program was stopped while it was busy with " + subject + std::string(advice);
    last_words_ = {work.name, work.stack, subject, FormatGap(gap, settings_.style),
                   ToJsonLine({process_, gap})};
  }
  last_words_.true_until =
      work.lasts_until_next ? Clock::time_point::max() : Clock::now() + kLongestSilence;
  if (work.progress.empty()) return;
  Note(last_words_.subject + ", " + work.progress +
       std::string(work.may_be_shortened ? advice : ""));
}

std::string ProcessReport::FormatRepeats() const {
  std::string text;
  size_t lines = 0;
  for (const ReportedPlace& place : places_) {
    if (place.fate == Fate::kCounted && place.count > 1 && ++lines <= kMostRepeatLines) {
      absl::StrAppendFormat(&text, "  %s happened %d times\n", place.name, place.count);
    }
  }
  if (places_not_shown_ > 0) {
    text += "  " + Counted(places_not_shown_, "further finding") +
            " not printed; max_reports=0 prints them\n";
  }
  return text;
}

void ProcessReport::WriteSummary() {
  if (!settings_.options.quiet || IsWorthTelling(summary_))
    WriteReport(FormatSummary(summary_, settings_.style) + FormatRepeats());
  // A harness shows the output of a test that fails, so that must give the cause.
  if (!PrintsReports() && !is_skipped_ && (summary_.errors > 0 || !summary_.complete)) {
    Note((summary_.errors > 0 ? Counted(summary_.errors, "error") : "incomplete") +
         "; the report follows when the whole run has ended");
  }
}

int ProcessReport::Finish(const RunTotals& totals, int program_status) {
  if (process_.empty()) return program_status;
  if (!std::exchange(finished_, true)) {
    summary_.status = program_status;
    summary_.calls = totals.calls;
    summary_.launches = totals.launches;
    summary_.unchecked_launches = totals.unchecked_launches;
    summary_.undecoded_calls = totals.undecoded_calls;
    summary_.rehearsal = totals.rehearsal;
    summary_.shortcuts = totals.shortcuts;
    for (const Check check : totals.checks_not_run) {
      summary_.checks_not_run.emplace_back(NameOf(check));
    }
    if (is_skipped_) summary_.checks_not_run.clear();
    if (settings_.options.strict && !LeftOut(summary_).empty()) {
      ReportGap({.cause = kNotStrictlyChecked,
                 .way_out = "the summary says what was left out. Without strict=1 it passes."});
    }
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i].count > 1) summary_.repeats.push_back({i, places_[i].count});
    }
    for (const auto& [rule, uses] : suppression_uses_)
      summary_.suppressed.push_back({rule->Text(), uses});
    // The text goes first: if the log fails only now, the JSON must still say "incomplete".
    WriteSummary();
    WriteJson(summary_);
  }
  if (is_skipped_ && summary_.errors == 0) return kSkippedStatus;
  return ExitStatus(settings_.options, program_status, summary_);
}

void ProcessReport::Abandon(const RunTotals& totals, int signal) {
  if (process_.empty() || std::exchange(finished_, true)) return;
  Output& text = log_.empty() ? settings_.standard_error : log_.front();
  if (AsksToStop(signal) && std::chrono::steady_clock::now() < last_words_.true_until) {
    for (Output& output : json_) output.Write(last_words_.json);
    if (PrintsReports()) text.Write(last_words_.text);
  }
  std::array<char, 768> line;
  absl::SNPrintF(
      line.data(), line.size(),
      R"({"type":"summary","schema":%d,"device":"%s","errors":%d,"warnings":%d,"calls":%d,)"
      R"("launches":%d,"unchecked_launches":%d,"undecoded_calls":%d,"complete":false,"signal":%d%s,)"
      R"("process":"%s"})"
      "\n",
      kJsonSchema, summary_.device, summary_.errors, summary_.warnings, totals.calls,
      totals.launches, totals.unchecked_launches, totals.undecoded_calls, signal,
      FieldsOf(totals.shortcuts).data(), process_);
  for (Output& output : json_) output.Write(line.data());
  const char* name = sigabbrev_np(signal);
  absl::SNPrintF(line.data(), line.size(),
                 "cudacheck: incomplete: the program died of SIG%s after %d error%s; leaks were "
                 "not checked\n",
                 name != nullptr ? name : "NAL", summary_.errors, summary_.errors == 1 ? "" : "s");
  text.Write(line.data());
}

bool ProcessReport::PrintsReports() const {
  return !settings_.withholds_findings ||
         (settings_.standard_error.IsKept() && settings_.options.command_stderr != kNoFile);
}

void ProcessReport::WriteReport(std::string_view text) {
  if (PrintsReports()) WriteText(text);
}

void ProcessReport::WriteText(std::string_view text) {
  WriteToEach(log_, text);
  // A closed stderr is the program's own choice, and the exit status still tells.
  if (log_.empty()) settings_.standard_error.Write(text);
}

void ProcessReport::WriteJson(RecordBody body) {
  if (!json_.empty()) WriteToEach(json_, ToJsonLine({process_, std::move(body)}));
}

void ProcessReport::WriteToEach(std::list<Output>& outputs, std::string_view text) {
  outputs.remove_if([&](Output& output) {
    const int error = output.Write(text);
    if (error != 0) LoseOutput(output.path() + ": " + std::strerror(error));
    return error != 0;
  });
}

void ProcessReport::LoseOutput(const std::string& cause) {
  summary_.complete = false;
  settings_.standard_error.Write("cudacheck: cannot write to " + Printable(cause) + "\n");
}

}  // namespace cudacheck::report
