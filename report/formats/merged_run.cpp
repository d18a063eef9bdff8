#include "report/formats/merged_run.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace cudacheck::report {
namespace {

constexpr char kNoCudaCall[] = "no CUDA call was seen, so nothing was checked";
constexpr char kNoLaunch[] = "no kernel was launched";

void AddOnce(std::vector<std::string>& list, const std::string& text) {
  if (std::ranges::find(list, text) == list.end()) list.push_back(text);
}

// What merging records and combining runs have in common.
class Accumulator {
 public:
  explicit Accumulator(std::string name) : run_{.name = std::move(name)} {}

  MergedRun& run() { return run_; }

  size_t Add(const MergedFinding& finding) {
    const std::string key = PlaceKey(finding.record) + (finding.record.in_baseline ? "=" : "");
    const auto [entry, is_new] = index_by_key_.try_emplace(key, run_.findings.size());
    if (is_new) {
      run_.findings.push_back({finding.record});
      AddToTally(finding.record, run_.totals);
    }
    run_.findings[entry->second].times += finding.times;
    run_.findings[entry->second].processes += finding.processes;
    return entry->second;
  }

  void Add(const GapRecord& gap) {
    if (std::ranges::find(run_.gaps, gap.cause, &GapRecord::cause) == run_.gaps.end()) {
      run_.gaps.push_back(gap);
    }
  }

  void Add(const SuppressionUse& use) {
    std::vector<SuppressionUse>& uses = run_.totals.suppressed;
    auto known = std::ranges::find(uses, use.rule, &SuppressionUse::rule);
    if (known == uses.end()) known = uses.insert(known, {use.rule});
    known->count += use.count;
  }

  // Findings are counted as they are added, since several processes may share one.
  void Add(const SummaryRecord& summary) {
    SummaryRecord& totals = run_.totals;
    if (totals.device.empty()) totals.device = summary.device;
    if (!summary.device.empty() && totals.device != summary.device) totals.device = "cpu and gpu";
    totals.calls += summary.calls;
    totals.launches += summary.launches;
    totals.unchecked_launches += summary.unchecked_launches;
    for (const std::string& check : summary.checks_not_run) AddOnce(totals.checks_not_run, check);
    for (const SuppressionUse& use : summary.suppressed) Add(use);
  }

  MergedRun Finish() {
    run_.totals.complete = run_.built && run_.gaps.empty() && run_.shortfalls.empty();
    return std::move(run_);
  }

 private:
  MergedRun run_;
  std::map<std::string, size_t> index_by_key_;
};

class Merger {
 public:
  Merger(std::string name, const MergeRules& rules) : all_(std::move(name)), rules_(rules) {}

  void Add(const Record& record) {
    std::visit([&](const auto& body) { Add(body, processes_[record.process]); }, record.body);
  }

  MergedRun Finish() {
    MergedRun& run = all_.run();
    for (auto& [id, process] : processes_) {
      if (process.is_open && !process.has_gap && !was_cut_short_) {
        AddShortfall(process, "was killed, or replaced by exec, before its checks were done");
      }
      if (!process.timeline.events.empty()) run.timelines.push_back(std::move(process.timeline));
    }
    const bool is_explained = !run.built || !run.gaps.empty() || !run.shortfalls.empty();
    if (!is_explained && needs_cuda_ && run.totals.calls == 0) {
      run.shortfalls.emplace_back(kNoCudaCall);
    } else if (!is_explained && rules_.require_launch && run.totals.launches == 0) {
      run.shortfalls.emplace_back(kNoLaunch);
    }
    // The reason may also come from the record of one of several runs in the file.
    const auto says_so = [](auto& reason) { return reason == kNoCudaCall || reason == kNoLaunch; };
    const auto ended_it = [](auto& finding) { return EndsTheProgram(finding.record); };
    run.nothing_ran = !processes_.empty() && std::ranges::any_of(run.shortfalls, says_so) &&
                      std::ranges::none_of(run.findings, ended_it);
    return all_.Finish();
  }

 private:
  struct Process {
    bool is_open = false;  // it has begun, and not yet given its summary
    bool has_gap = false;
    uint64_t errors = 0;
    std::map<uint64_t, size_t> index_by_id;
    Timeline timeline{.program = "the program"};
  };

  void AddShortfall(const Process& process, const std::string& what) {
    AddOnce(all_.run().shortfalls, process.timeline.program + " " + what);
  }

  void Add(const StartRecord& start, Process& process) {
    process.is_open = true;
    process.timeline.program = BaseName(start.program);
    all_.Add(SummaryRecord{.device = start.device});
  }

  void Add(FindingRecord finding, Process& process) {
    if (finding.severity == Severity::kError) ++process.errors;
    const auto hides = [&](const Suppression& rule) { return rule.Hides(finding); };
    const auto rule = std::ranges::find_if(rules_.suppressions, hides);
    const bool is_suppressed = rule != rules_.suppressions.end();
    finding.in_baseline = finding.in_baseline || rules_.baseline.Holds(finding);
    if ((is_suppressed || finding.in_baseline) && EndsTheProgram(finding)) {
      AddShortfall(process, "ended early at a " + finding.check + " that is not counted");
    }
    if (is_suppressed) return all_.Add(SuppressionUse{rule->Text(), 1});
    const size_t index = all_.Add(MergedFinding{finding, 1, 1});
    process.index_by_id[finding.id] = index;
    process.timeline.marks.push_back({process.timeline.events.size(), index});
  }

  void Add(const GapRecord& gap, Process& process) {
    process.has_gap = true;
    all_.Add(gap);
  }

  static void Add(const EventRecord& event, Process& process) {
    process.timeline.events.push_back(event);
  }

  void Add(const SummaryRecord& summary, Process& process) {
    process.is_open = false;
    process.timeline.omitted_events = summary.omitted_events;
    ++all_.run().processes;
    all_.Add(summary);
    for (const Repeat& repeat : summary.repeats) {
      const auto index = process.index_by_id.find(repeat.finding);
      if (index == process.index_by_id.end() || repeat.count == 0) continue;
      all_.run().findings[index->second].times += repeat.count - 1;
    }
    if (summary.signal != 0) {
      AddShortfall(process, "died of " + SignalName(summary.signal));
    } else if (!summary.complete && !process.has_gap) {
      AddShortfall(process, "was not checked in full; see its own output");
    }
    if (summary.errors > process.errors) {
      AddShortfall(process, "counted more errors than are recorded");
    }
  }

  void Add(const RunRecord& record, Process& /*command*/) {
    MergedRun& run = all_.run();
    run.built = run.built && record.built;
    run.build_log += record.build_log;
    for (const std::string& shortfall : record.shortfalls) AddOnce(run.shortfalls, shortfall);
    if (record.program_failed) {
      AddOnce(run.failures,
              "the program itself failed, with status " + std::to_string(record.status));
    }
    needs_cuda_ = needs_cuda_ && !record.cuda_is_optional;
    was_cut_short_ = was_cut_short_ || record.timed_out;
  }

  Accumulator all_;
  const MergeRules& rules_;
  std::map<std::string, Process> processes_;
  bool needs_cuda_ = true;
  bool was_cut_short_ = false;
};

}  // namespace

std::string_view NameOf(Verdict verdict) {
  constexpr std::array kNames = {"clean", "errors", "incomplete", "did not build"};
  return kNames[static_cast<size_t>(verdict)];
}

Verdict MergedRun::verdict() const {
  if (!built) return Verdict::kDidNotBuild;
  if (totals.errors > 0) return Verdict::kErrors;
  return totals.complete ? Verdict::kClean : Verdict::kIncomplete;
}

std::vector<std::string> MergedRun::ReasonsIncomplete() const {
  std::vector<std::string> reasons;
  reasons.reserve(gaps.size() + shortfalls.size());
  for (const GapRecord& gap : gaps) reasons.push_back(gap.cause);
  reasons.insert(reasons.end(), shortfalls.begin(), shortfalls.end());
  return reasons;
}

MergedRun Merge(std::string name, const std::vector<Record>& records, const MergeRules& rules) {
  Merger merger(std::move(name), rules);
  for (const Record& record : records) merger.Add(record);
  return merger.Finish();
}

MergedRun Combine(const std::vector<MergedRun>& runs) {
  if (runs.size() == 1) return runs.front();
  Accumulator all(Counted(runs.size(), "run"));
  MergedRun& whole = all.run();
  for (const MergedRun& run : runs) {
    std::vector<size_t> new_index;
    new_index.reserve(run.findings.size());
    for (const MergedFinding& finding : run.findings) new_index.push_back(all.Add(finding));
    for (const GapRecord& gap : run.gaps) all.Add(gap);
    for (const std::string& reason : run.shortfalls) {
      whole.shortfalls.push_back(run.name + ": " + reason);
    }
    for (const std::string& failure : run.failures) {
      whole.failures.push_back(run.name + ": " + failure);
    }
    for (Timeline timeline : run.timelines) {
      timeline.program = run.name + ": " + timeline.program;
      for (Timeline::Mark& mark : timeline.marks) mark.finding = new_index[mark.finding];
      whole.timelines.push_back(std::move(timeline));
    }
    all.Add(run.totals);
    whole.processes += run.processes;
    whole.nothing_ran = whole.nothing_ran || run.nothing_ran;
    whole.built = whole.built && run.built;
    if (!run.built) whole.build_log += run.name + " did not build:\n" + run.build_log;
  }
  return all.Finish();
}

}  // namespace cudacheck::report
