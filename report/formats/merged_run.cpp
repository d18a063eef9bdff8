#include "report/formats/merged_run.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "report/text_format.h"

namespace cudacheck::report {
namespace {

constexpr char kNoCudaCall[] = "no CUDA call was seen, so nothing was checked";
constexpr char kNoLaunch[] = "no kernel was launched";

void AddOnce(std::vector<std::string>& list, const std::string& text) {
  if (std::ranges::find(list, text) == list.end()) list.push_back(text);
}

// Builds one MergedRun, either from records or from runs that are merged already.
class Merger {
 public:
  Merger(std::string name, const MergeRules& rules)
      : run_{.name = std::move(name)}, rules_(rules) {}

  void Add(const MergedRun& run) {
    std::vector<size_t> new_index;
    new_index.reserve(run.findings.size());
    for (const MergedFinding& finding : run.findings) new_index.push_back(Count(finding));
    for (const MergedGap& gap : run.gaps) Count(gap);
    for (const std::string& reason : run.shortfalls) {
      run_.shortfalls.push_back(run.name + ": " + reason);
    }
    for (const std::string& failure : run.failures) {
      run_.failures.push_back(run.name + ": " + failure);
    }
    for (Timeline timeline : run.timelines) {
      timeline.program = run.name + ": " + timeline.program;
      for (Timeline::Mark& mark : timeline.marks) mark.finding = new_index[mark.finding];
      run_.timelines.push_back(std::move(timeline));
    }
    Count(run.totals);
    std::ranges::copy(run.totals.skipped_tests, std::back_inserter(run_.totals.skipped_tests));
    run_.processes += run.processes;
    run_.nothing_ran = run_.nothing_ran || run.nothing_ran;
    run_.forfeits_points = run_.forfeits_points || run.forfeits_points;
    run_.built = run_.built && run.built;
    if (!run.built) run_.build_log += run.name + " did not build:\n" + run.build_log;
  }

  void Add(const Record& record) {
    std::visit([&](const auto& body) { Add(body, processes_[record.process]); }, record.body);
  }

  // A file that is appended to also has the attempt that stopped at this test.
  void ExpectSkip(const std::string& test) {
    if (!test.empty()) skipped_.insert(test);
  }

  // After the last record: notes what the records lack.
  void EndRecords() {
    for (auto& [id, process] : processes_) {
      if (process.is_open) run_.crashed = true;
      if (process.is_open && !process.has_gap) {
        AddShortfall(process, "was killed, or replaced by exec, before its checks were done",
                     /*is_news=*/!was_cut_short_);
      }
      if (!process.timeline.events.empty()) AddTimeline(std::move(process.timeline));
    }
    const bool is_explained = !run_.built || !run_.gaps.empty() || !run_.shortfalls.empty();
    const bool has_skips = !run_.totals.skipped_tests.empty();
    if (!is_explained && !has_skips && needs_cuda_ && run_.totals.calls == 0) {
      run_.shortfalls.emplace_back(kNoCudaCall);
    } else if (!is_explained && !has_skips && rules_.require_launch && run_.totals.launches == 0) {
      run_.shortfalls.emplace_back(kNoLaunch);
    } else if (!is_explained && rules_.strict && !LeftOut(run_.totals).empty()) {
      run_.shortfalls.emplace_back(kNotStrictlyChecked);
    }
    // Such a shortfall may also have come with a run record, if the file holds several runs.
    const auto says_so = [](auto& reason) { return reason == kNoCudaCall || reason == kNoLaunch; };
    const auto ended_it = [](auto& finding) { return EndsTheProgram(finding.record); };
    run_.nothing_ran = !processes_.empty() && std::ranges::any_of(run_.shortfalls, says_so) &&
                       std::ranges::none_of(run_.findings, ended_it);
    run_.crashed = run_.crashed || std::ranges::any_of(run_.findings, ended_it);
    run_.forfeits_points = rules_.require_success && (run_.crashed || !run_.failures.empty());
  }

  MergedRun Finish() {
    run_.totals.complete = run_.built && run_.gaps.empty() && run_.shortfalls.empty();
    return std::move(run_);
  }

 private:
  struct RecordedProcess {
    bool is_open = false;  // it has begun, and not yet given its summary
    bool has_gap = false;
    bool is_skipped = false;
    bool withholds_findings = false;
    std::string test;  // the latest
    Baseline::Claims claims;
    uint64_t errors = 0;
    std::map<uint64_t, size_t> index_by_id;
    Timeline timeline{.program = "the program"};
  };

  size_t Count(const MergedFinding& finding) {
    const auto [entry, is_new] =
        index_by_key_.try_emplace(PlaceKey(finding.record), run_.findings.size());
    if (is_new) {
      run_.findings.push_back({finding.record});
      AddToTally(finding.record, run_.totals);
    }
    MergedFinding& merged = run_.findings[entry->second];
    merged.times += finding.times;
    merged.processes += finding.processes;
    merged.was_shown = merged.was_shown || finding.was_shown;
    for (const std::string& test : finding.tests) AddOnce(merged.tests, test);
    return entry->second;
  }

  void Count(const MergedGap& gap) {
    const auto known = std::ranges::find_if(
        run_.gaps, [&](const MergedGap& each) { return each.record.cause == gap.record.cause; });
    if (known == run_.gaps.end()) return run_.gaps.push_back(gap);
    known->was_shown = known->was_shown || gap.was_shown;
  }

  MergedTest& TestNamed(const std::string& name) {
    const auto [entry, is_new] = test_by_name_.try_emplace(name, run_.tests.size());
    if (is_new) run_.tests.push_back({name});
    return run_.tests[entry->second];
  }

  void Count(const SuppressionUse& use) {
    std::vector<SuppressionUse>& uses = run_.totals.suppressed;
    auto known = std::ranges::find(uses, use.rule, &SuppressionUse::rule);
    if (known == uses.end()) known = uses.insert(known, {use.rule});
    known->count += use.count;
  }

  void Count(const ShortcutTotals& shortcuts) {
    ShortcutTotals& totals = run_.totals.shortcuts;
    totals.skipped_launches += shortcuts.skipped_launches;
    totals.skipped_routines += shortcuts.skipped_routines;
    if (!shortcuts.quick) return;
    QuickTotals& sum = totals.quick.emplace(totals.quick.value_or(QuickTotals()));
    sum.launches += shortcuts.quick->launches;
    sum.blocks += shortcuts.quick->blocks;
    sum.blocks_run += shortcuts.quick->blocks_run;
    sum.routines += shortcuts.quick->routines;
  }

  // Errors and warnings are not summed: a finding that several processes share counts once.
  void Count(const SummaryRecord& summary) {
    SummaryRecord& totals = run_.totals;
    if (totals.device.empty()) totals.device = summary.device;
    if (!summary.device.empty() && totals.device != summary.device) totals.device = "cpu and gpu";
    totals.calls += summary.calls;
    totals.launches += summary.launches;
    totals.unchecked_launches += summary.unchecked_launches;
    totals.undecoded_calls += summary.undecoded_calls;
    for (const std::string& check : summary.checks_not_run) AddOnce(totals.checks_not_run, check);
    if (summary.rehearsal) {
      RehearsalTotals& sum = totals.rehearsal.emplace(totals.rehearsal.value_or(RehearsalTotals()));
      sum.kernels += summary.rehearsal->kernels;
      sum.launches += summary.rehearsal->launches;
      sum.given_up += summary.rehearsal->given_up;
    }
    Count(summary.shortcuts);
    for (const LapseRecord& lapse : summary.lapses) AddLapse(lapse, totals);
    for (const SuppressionUse& use : summary.suppressed) Count(use);
  }

  // Events around a late race are written when it is found, so they may come out of order. A
  // process that was killed has no summary to say how many others there were.
  void AddTimeline(Timeline timeline) {
    std::ranges::stable_sort(timeline.events, {}, &TimelineRecord::number);
    const uint64_t last = timeline.events.back().number, recorded = timeline.events.size();
    if (last > recorded)
      timeline.omitted_events = std::max(timeline.omitted_events, last - recorded);
    run_.timelines.push_back(std::move(timeline));
  }

  void AddShortfall(const RecordedProcess& process, const std::string& what, bool is_news = true) {
    const std::string reason = process.timeline.program + " " + what;
    if (is_news) AddOnce(run_.shortfalls, reason);
    if (!process.test.empty()) AddOnce(TestNamed(process.test).reasons_incomplete, reason);
  }

  void Add(const StartRecord& start, RecordedProcess& process) {
    process.is_open = true;
    process.withholds_findings = start.withholds_findings;
    process.timeline.program = BaseName(start.program);
    Count(SummaryRecord{.device = start.device});
  }

  // Gives its index, unless it is suppressed.
  std::optional<size_t> Judge(FindingRecord finding, RecordedProcess& process, bool is_repeat) {
    const Suppression* rule = rules_.excuses.SuppressionOf(finding);
    finding.in_baseline =
        finding.in_baseline || rules_.excuses.baseline.Holds(finding, process.claims);
    if ((rule != nullptr || finding.in_baseline) && EndsTheProgram(finding)) {
      AddShortfall(process, "ended early at a " + finding.check + " that is not counted");
    }
    if (rule != nullptr) {
      if (!is_repeat) Count(SuppressionUse{rule->Text(), 1});
      return std::nullopt;
    }
    // The process's summary counts the repeats of a place.
    const uint64_t count = is_repeat && index_by_key_.contains(PlaceKey(finding)) ? 0 : 1;
    MergedFinding merged{finding, count, count, {}, !process.withholds_findings};
    if (!finding.test.empty()) merged.tests = {TestNamed(finding.test).name};
    return Count(merged);
  }

  void Add(const FindingRecord& finding, RecordedProcess& process) {
    if (finding.severity == Severity::kError) ++process.errors;
    const std::optional<size_t> index = Judge(finding, process, /*is_repeat=*/false);
    if (!index) return;
    process.index_by_id[finding.id] = *index;
    process.timeline.marks.push_back({process.timeline.events.size(), *index, finding.work});
  }

  void Add(const RepeatRecord& repeat, RecordedProcess& process) {
    Judge(repeat.finding, process, /*is_repeat=*/true);
  }

  void Add(const TestRecord& record, RecordedProcess& process) {
    process.test = record.name;
    MergedTest& test = TestNamed(record.name);
    test.used_cuda = test.used_cuda || process.is_open;
  }

  static void Add(const ConsequenceRecord& /*unused*/, RecordedProcess& /*unused*/) {}

  void Add(const GapRecord& gap, RecordedProcess& process) {
    process.has_gap = true;
    if (gap.skips_test || (gap.needs_gpu && skipped_.contains(gap.test))) {
      process.is_skipped = true;
      const std::string name = gap.test.empty() ? process.timeline.program : gap.test;
      TestNamed(name).skipped_because = gap.cause;
      return AddOnce(run_.totals.skipped_tests, name + ", since " + gap.cause);
    }
    if (!gap.test.empty()) AddOnce(TestNamed(gap.test).reasons_incomplete, gap.cause);
    Count(MergedGap{gap, !process.withholds_findings});
  }

  static void Add(TimelineRecord event, RecordedProcess& process) {
    if (event.number == 0) event.number = process.timeline.events.size() + 1;
    process.timeline.events.push_back(std::move(event));
  }

  void Add(const SummaryRecord& summary, RecordedProcess& process) {
    process.is_open = false;
    process.timeline.omitted_events = summary.omitted_events;
    if (!process.is_skipped) ++run_.processes;
    Count(summary);
    for (const Repeat& repeat : summary.repeats) {
      const auto index = process.index_by_id.find(repeat.finding);
      if (index == process.index_by_id.end() || repeat.count == 0) continue;
      run_.findings[index->second].times += repeat.count - 1;
    }
    if (summary.signal != 0) {
      run_.crashed = true;
      AddShortfall(process, "died of " + SignalName(summary.signal));
    } else if (!summary.complete && !process.has_gap) {
      AddShortfall(process, "was not checked in full; see its own output");
    }
    if (summary.errors > process.errors) {
      AddShortfall(process, "counted more errors than are recorded");
    }
  }

  void Add(const RunRecord& record, RecordedProcess& /*command*/) {
    run_.built = run_.built && record.built;
    run_.build_log += record.build_log;
    for (const std::string& shortfall : record.shortfalls) AddOnce(run_.shortfalls, shortfall);
    if (record.program_failed) {
      AddOnce(run_.failures,
              "the program itself failed, with status " + std::to_string(record.status));
    }
    needs_cuda_ = needs_cuda_ && !record.cuda_is_optional;
    was_cut_short_ = was_cut_short_ || record.timed_out;
    run_.crashed = run_.crashed || record.timed_out;
  }

  MergedRun run_;
  const MergeRules& rules_;
  std::map<std::string, RecordedProcess> processes_;
  std::map<std::string, size_t> index_by_key_;  // of run_.findings
  std::map<std::string, size_t> test_by_name_;
  std::set<std::string> skipped_;
  bool needs_cuda_ = true;
  bool was_cut_short_ = false;
};

}  // namespace

std::string_view NameOf(RunVerdict verdict) {
  constexpr std::array kNames = {"clean", "errors", "incomplete", "did not build", "skipped"};
  return kNames[static_cast<size_t>(verdict)];
}

RunVerdict MergedRun::verdict() const {
  if (!built) return RunVerdict::kDidNotBuild;
  if (totals.errors > 0) return RunVerdict::kErrors;
  if (!totals.complete) return RunVerdict::kIncomplete;
  return processes == 0 && !totals.skipped_tests.empty() ? RunVerdict::kSkipped
                                                         : RunVerdict::kClean;
}

std::vector<std::string> MergedRun::ReasonsIncomplete() const {
  std::vector<std::string> reasons;
  reasons.reserve(gaps.size() + shortfalls.size());
  for (const MergedGap& gap : gaps) reasons.push_back(gap.record.cause);
  reasons.insert(reasons.end(), shortfalls.begin(), shortfalls.end());
  return reasons;
}

MergedRun Merge(std::string name, const std::vector<Record>& records, const MergeRules& rules) {
  Merger merger(std::move(name), rules);
  for (const Record& record : records) {
    const auto* gap = std::get_if<GapRecord>(&record.body);
    if (gap != nullptr && gap->skips_test) merger.ExpectSkip(gap->test);
  }
  for (const Record& record : records) merger.Add(record);
  merger.EndRecords();
  MergedRun run = merger.Finish();
  NoteAbsent(rules.excuses.baseline, run);
  return run;
}

void NoteAbsent(const Baseline& baseline, MergedRun& run) {
  if (!run.totals.complete || run.crashed || !run.totals.skipped_tests.empty()) return;
  std::vector<const FindingRecord*> findings;
  findings.reserve(run.findings.size());
  for (const MergedFinding& finding : run.findings) findings.push_back(&finding.record);
  run.totals.absent_from_baseline = baseline.AbsentFrom(findings);
}

MergedRun Combine(const std::vector<MergedRun>& runs) {
  if (runs.size() == 1) return runs.front();
  const MergeRules none;
  Merger merger(Counted(runs.size(), "run"), none);
  for (const MergedRun& run : runs) merger.Add(run);
  MergedRun all = merger.Finish();
  std::map<std::string, size_t> lacking;
  for (const MergedRun& run : runs) {
    for (const std::string& place : run.totals.absent_from_baseline) {
      if (++lacking[place] == runs.size()) all.totals.absent_from_baseline.push_back(place);
    }
  }
  return all;
}

}  // namespace cudacheck::report
