#include "device/gpu/instrument/check_pass.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "base/assertion.h"
#include "device/gpu/instrument/access_group.h"
#include "device/gpu/instrument/comparison.h"
#include "device/gpu/instrument/exact_check.h"
#include "device/gpu/instrument/loop_summary.h"
#include "device/gpu/instrument/outline.h"

namespace cudacheck::gpu {
namespace {

// Each group at a check point holds its address in registers from there on.
constexpr size_t kMostGroups = 16;
// Before a nest of loops there are too many comparisons for fewer iterations to be worth them.
constexpr uint64_t kFewestNestRepeats = 7;

// What one check point compares.
struct CheckPoint {
  std::vector<AccessGroup> groups;
  std::vector<size_t> doubts;  // steps
};

std::vector<Condition> OwnCondition(const Segment& segment, size_t index) {
  if (segment.GuardOf(index).empty()) return {};
  return {ConditionOfGuard(segment, index)};
}

bool CanCompare(const Step& step, size_t index, Lookahead& ahead) {
  return ahead.CanCompute(step.instruction()->guard.name, index) &&
         ahead.CanCompute(step.doubt, index) &&
         std::ranges::all_of(step.checks, [&](const AccessCheck& check) {
           return ahead.CanCompute(check.base, index) &&
                  ahead.CanCompute(check.bounds.low.name, index) &&
                  ahead.CanCompute(check.bounds.size.name, index);
         });
}

// Chooses the steps that are compared before the step `start`, and marks them as checked. What one
// later branch skips is left for a point behind that branch, where it cannot fail without need. But
// a group with accesses behind different branches is worth comparing once, whichever way they go.
CheckPoint ChooseChecks(const Segment& segment, size_t start, size_t most_groups, Lookahead& ahead,
                        std::vector<bool>& checked) {
  CheckPoint point;
  std::vector<AccessGroup> groups;
  std::vector<std::pair<size_t, size_t>> members;  // a step and one of its groups
  for (size_t i = start; i < checked.size() && segment.Dominates(start, i); ++i) {
    const Step& step = segment.steps()[i];
    if (checked[i] || !CanCompare(step, i, ahead)) continue;
    if (!step.doubt.empty() && !segment.CanSkip(start, i, i)) point.doubts.push_back(i);
    for (const AccessCheck& check : step.checks)
      members.emplace_back(i, Join(groups, segment, i, check, OwnCondition(segment, i)));
    if (groups.size() > 4 * most_groups) break;
  }
  std::vector<bool> is_chosen(groups.size());
  for (size_t i = 0; i < groups.size() && point.groups.size() < most_groups; ++i) {
    is_chosen[i] = !segment.CanSkip(start, groups[i].index, groups[i].last_index);
    if (is_chosen[i]) point.groups.push_back(std::move(groups[i]));
  }
  for (const size_t step : point.doubts) checked[step] = true;
  for (const auto& [step, group] : members) checked[step] = true;
  for (const auto& [step, group] : members) checked[step] = checked[step] && is_chosen[group];
  return point;
}

std::vector<bool> StepsWithoutChecks(std::span<const Step> steps) {
  std::vector<bool> without(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) without[i] = !steps[i].IsChecked();
  return without;
}

// How many of the first steps could be run a second time, to no other effect.
size_t RepeatableSteps(std::span<const Step> steps) {
  absl::flat_hash_set<std::string> used;
  const auto is_repeatable = [&](const Step& step) {
    const ptx::Instruction* instruction = step.instruction();
    if (instruction == nullptr || step.search) return true;
    used.insert(instruction->guard.name);
    if (TargetOf(step) != nullptr) return true;
    bool can = ptx::IsPure(*instruction) ||
               (instruction->opcode == "ld" && !ptx::IsSynchronizingLoad(*instruction));
    ptx::ForEachSource(*instruction, [&](const ptx::Operand& source) { used.insert(source.name); });
    ptx::ForEachDestination(*instruction, [&](const ptx::Operand& destination) {
      can = can && used.insert(destination.name).second;
    });
    return can;
  };
  return std::ranges::find_if_not(steps, is_repeatable) - steps.begin();
}

// The steps with new names for their labels, so that they can stand beside the originals.
Code CopyOf(std::span<const Step> steps, Emitter& emitter) {
  Code copy(steps.begin(), steps.end());
  absl::flat_hash_map<std::string, std::string> names;
  for (Step& step : copy) {
    if (auto* label = std::get_if<ptx::Label>(&step.statement))
      label->name = names[label->name] = emitter.NewName();
  }
  for (Step& step : copy) {
    const std::string* target = TargetOf(step);
    if (target != nullptr && names.contains(*target))
      step.instruction()->operands[0].name = names[*target];
  }
  return copy;
}

class CheckPass {
 public:
  CheckPass(Code code, FunctionEntry& entry, InstrumentedModule& module, Emitter& emitter)
      : outline_(std::move(code)),
        entry_(entry),
        emitter_(emitter),
        exact_(entry, module, emitter),
        counts_(module.counts),
        is_tuned_(module.tuning == Tuning::kFastToRun) {}

  Code Run() {
    constexpr size_t kUsualGrowth = 8;
    fast_.reserve(kUsualGrowth * code_.size());
    if (is_tuned_) slow_.reserve(kUsualGrowth * code_.size());
    AddSteps(0, code_.size(), /*may_copy_nests=*/true);
    MoveTo(fast_);
    std::ranges::move(slow_, std::back_inserter(fast_));
    return exact_.Finish(std::move(fast_));
  }

 private:
  void MoveTo(Code& path) { std::ranges::move(emitter_.Take(), std::back_inserter(path)); }

  void AddAsTheyAre(std::span<const Step> steps) {
    for (const Step& step : steps) emitter_.Add({step.statement});
  }

  void AddSteps(size_t begin, size_t end, bool may_copy_nests) {
    while (begin < end) {
      if (const std::optional<Loop> loop = outline_.LoopAt(begin);
          loop && AddLoop(*loop, may_copy_nests)) {
        begin = loop->branch + 1;
        continue;
      }
      const size_t size = std::max<size_t>(outline_.EndOfSegment(begin) - begin, 1);
      const std::span<const Step> steps = code_.subspan(begin, size);
      const bool is_in_loop = std::ranges::any_of(
          steps, [](const Step& step) { return !step.checks.empty() && step.checks[0].in_loop; });
      AddSegment(steps, is_in_loop ? exact_.report() : "");
      begin += size;
    }
    CHECK(begin == end);
  }

  // The lanes must all run the same copy of a matrix instruction. So around one they go to the slow
  // copy together, and no runaway thread leaves by itself.
  void BranchToSlowCopy(const std::string& label, const std::string& bad, bool keeps_together) {
    emitter_.Branch(
        label, {keeps_together ? emitter_.Compute("vote.sync.any.pred", bad, kWholeWarp) : bad});
  }

  // Gives the predicate that says that a comparison has failed.
  std::string Compare(const CheckPoint& point, const Segment& segment, Lookahead& ahead) {
    Comparisons comparisons(emitter_);
    for (const size_t step : point.doubts)
      comparisons.FailIf(ahead.Compute(segment.steps()[step].doubt, step));
    for (const AccessGroup& group : point.groups) comparisons.Require(group, ahead, entry_);
    counts_.inline_checks += point.groups.size();
    return comparisons.Failed();
  }

  // Compares, before the step `start`, later accesses whose addresses can be computed there. Gives
  // the predicate that says that one has failed, or nothing if there are none.
  std::string AddCheckPoint(const Segment& segment, size_t start, std::vector<bool>& checked,
                            absl::flat_hash_map<size_t, ptx::Operand>& loaded) {
    // A load that an earlier point has made is not made again: it might give another value.
    std::vector<bool> loadable = checked;
    for (const auto& [index, registers] : loaded) loadable[index] = false;
    Lookahead ahead(segment, start, &loadable, emitter_);
    const CheckPoint point = ChooseChecks(segment, start, kMostGroups, ahead, checked);
    CHECK(checked[start]);  // the first step's own operands are always at hand
    std::string bad = Compare(point, segment, ahead);
    for (const auto& [index, registers] : ahead.copies()) {
      if (segment.steps()[index].instruction()->opcode == "ld") loaded[index] = registers;
    }
    return bad;
  }

  // A runaway thread goes to the label `escape`, which is empty outside loops.
  void AddSegment(std::span<const Step> steps, std::string escape) {
    if (std::ranges::none_of(steps, &Step::IsChecked)) return AddAsTheyAre(steps);
    if (std::ranges::any_of(steps, IsOfWholeWarp)) escape.clear();
    if (!is_tuned_) {
      exact_.StartRun();
      return exact_.Add(steps, escape);
    }

    const Segment segment(steps);
    std::vector<bool> checked = StepsWithoutChecks(steps);
    size_t last = steps.size() - 1;
    while (checked[last] && steps[last].verdict.empty()) --last;
    // No branch may leave the slow copy.
    while (!segment.SkipsOver(last).empty() || TargetOf(steps[last]) != nullptr) ++last;
    const bool keeps_together = std::ranges::any_of(steps.first(last + 1), IsOfWholeWarp);
    absl::flat_hash_map<size_t, ptx::Operand> loaded;
    std::vector<std::string> entries(last + 1);  // into the slow copy
    // A search is a call, and what the slow copy takes over would be spilled for it, on the fast
    // path too. So it starts afresh if it can.
    const bool searches =
        std::ranges::any_of(steps, [](const Step& step) { return step.search != nullptr; });
    const size_t repeatable = searches ? RepeatableSteps(steps) : 0;
    for (size_t i = 0; i <= last; ++i) {
      const bool may_be_point = !checked[i] || TargetOf(steps[i]) != nullptr;
      const std::string bad = may_be_point ? AddCheckPoint(segment, i, checked, loaded) : "";
      std::string& entry = entries[i <= repeatable ? 0 : i];
      if (!bad.empty() && entry.empty()) entry = emitter_.NewName();
      if (!bad.empty()) BranchToSlowCopy(entry, bad, keeps_together);
      if (const auto early = loaded.find(i); early != loaded.end()) {
        Move(steps[i].instruction()->operands[0], early->second);
      } else {
        emitter_.Add({steps[i].statement});
      }
    }
    const std::string rejoin = emitter_.NewName();
    emitter_.Label(rejoin);
    AddAsTheyAre(steps.subspan(last + 1));
    MoveTo(fast_);

    Code slow;
    Code copy = CopyOf(steps.first(last + 1), emitter_);
    for (size_t i = 0; i <= last; ++i) {
      if (!entries[i].empty()) {
        const std::string within = emitter_.NewName();
        emitter_.Label(entries[i]);
        exact_.StartRun();
        emitter_.Branch(within);
        slow.push_back({ptx::Label{within}});
      }
      if (!slow.empty()) slow.push_back(std::move(copy[i]));
    }
    exact_.Add(slow, escape);
    emitter_.Branch(rejoin);
    MoveTo(slow_);
  }

  void Move(const ptx::Operand& to, const ptx::Operand& from) {
    for (size_t i = 0; i < to.parts.size(); ++i) Move(to.parts[i], from.parts[i]);
    if (to.name.empty()) return;
    emitter_.Emit(Sized("mov.b", emitter_.BitsOf(to.name)), to.name, from.name);
  }

  // False if the loop is to be taken a segment at a time.
  bool AddLoop(Loop loop, bool may_copy_nests) {
    const std::span<const Step> steps = code_.subspan(loop.label, loop.branch + 1 - loop.label);
    const std::span<const Step> body = steps.subspan(1, steps.size() - 2);
    if (std::ranges::none_of(body, &Step::IsChecked)) return false;
    const bool is_nest = outline_.EndOfSegment(loop.label + 1) < loop.branch;
    MoveTo(fast_);
    std::optional<LoopSummary> summary;
    if (is_tuned_ && (may_copy_nests || !is_nest)) summary = Summarize(outline_, loop, emitter_);
    if (is_nest && !summary) return false;

    // A runaway thread leaves by the loop's own exit. A second exit would keep the assembler from
    // reconverging the warp behind the loop.
    const std::string done = emitter_.NewName();
    emitter_.Add({steps.front().statement});
    if (!summary) {
      AddSegment(body, done);
      emitter_.Add({steps.back().statement});
      emitter_.Label(done);
      return true;
    }
    const std::string checked_loop = emitter_.NewName();
    const bool keeps_together = std::ranges::any_of(body, IsOfWholeWarp);
    CompareBefore(*summary, is_nest, keeps_together, checked_loop);
    AddAsTheyAre(CopyOf(steps, emitter_));
    ++counts_.hoisted_loops;
    if (is_nest) {
      emitter_.Branch(done);
      emitter_.Label(checked_loop);
      AddSteps(loop.label + 1, loop.branch, /*may_copy_nests=*/false);
      emitter_.Branch(checked_loop, steps.back().instruction()->guard);
      emitter_.Label(done);
      return true;
    }
    emitter_.Label(done);
    MoveTo(fast_);
    emitter_.Label(checked_loop);
    emitter_.Add({ptx::Directive{".pragma \"nounroll\";"}});
    exact_.StartRun();
    exact_.Add(CopyOf(body, emitter_), keeps_together ? "" : done);
    emitter_.Branch(checked_loop, steps.back().instruction()->guard);
    emitter_.Branch(done);
    MoveTo(slow_);
    return true;
  }

  void CompareBefore(const LoopSummary& summary, bool is_nest, bool keeps_together,
                     const std::string& checked_loop) {
    const Segment segment(summary.code);
    Lookahead ahead(segment, 0, nullptr, emitter_);
    if (is_nest) {
      const std::string repeats = ahead.Compute(summary.repeats, summary.code.size());
      emitter_.Branch(checked_loop, {emitter_.Compute(Sized("setp.lt.u", emitter_.BitsOf(repeats)),
                                                      repeats, kFewestNestRepeats)});
    }
    std::vector<bool> checked = StepsWithoutChecks(summary.code);
    const CheckPoint point = ChooseChecks(segment, 0, summary.code.size(), ahead, checked);
    CHECK(std::ranges::count(checked, false) == 0);
    BranchToSlowCopy(checked_loop, Compare(point, segment, ahead), keeps_together);
  }

  const Outline outline_;
  const std::span<const Step> code_ = outline_.code();
  FunctionEntry& entry_;
  Emitter& emitter_;
  ExactCheck exact_;
  CheckCounts& counts_;
  const bool is_tuned_;
  Code fast_, slow_;
};

}  // namespace

Code PlaceChecks(Code code, FunctionEntry& entry, InstrumentedModule& module, Emitter& emitter) {
  return CheckPass(std::move(code), entry, module, emitter).Run();
}

}  // namespace cudacheck::gpu
