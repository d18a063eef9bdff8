#include "device/cpu/engine/checks/fault_log.h"

#include <algorithm>
#include <set>

#include "device/cpu/engine/program.h"
#include "device/cpu/engine/run/block.h"
#include "device/cpu/engine/run/launch_state.h"
#include "ptx/source_map.h"

namespace cudacheck::cpu {
namespace {

bool IsRace(const FaultRecord& record) { return std::holds_alternative<DataRace>(record.fault); }

Outcome OutcomeOf(KernelAbort::Kind kind) {
  constexpr Outcome kOutcomes[] = {Outcome::kAssert, Outcome::kTrap, Outcome::kStackOverflow,
                                   Outcome::kDeadlock, Outcome::kBudget};
  return kOutcomes[int(kind)];
}

// Whether the fault may well have left memory unwritten at the time it was read.
bool LeavesUnwritten(const FaultRecord& record) {
  if (const auto* access = std::get_if<BadAccess>(&record.fault)) {
    return access->kind != AccessKind::kRead;
  }
  const auto* race = std::get_if<DataRace>(&record.fault);
  return record.kind == FaultKind::kBarrier ||
         (race != nullptr && race->space == Space::kShared && !race->warp_synchronous);
}

// Keeps one race for each object, and none if a divergent barrier explains them.
void DropRepeatedRaces(std::vector<FaultRecord*>& records) {
  std::map<uint64_t, const FaultRecord*> best;
  bool diverged = false;
  for (const FaultRecord* record : records) {
    diverged |= record->kind == FaultKind::kBarrier;
    if (!IsRace(*record)) continue;
    const FaultRecord*& chosen = best[record->object];
    if (chosen == nullptr || record->kind < chosen->kind) chosen = record;
  }
  std::erase_if(records, [&](const FaultRecord* record) {
    return IsRace(*record) && (diverged || best[record->object] != record);
  });
}

}  // namespace

CallChain ChainOf(const Op& op, const Activation* activation) {
  CallChain chain{&op};
  for (; activation->caller != nullptr; activation = activation->caller) {
    chain.push_back(activation->call);
  }
  return chain;
}

void FaultLog::Note(Warp& warp, const Op& op, LaneMask lanes, FaultKind kind,
                    absl::FunctionRef<void(FaultRecord&)> describe) {
  // Deep in a recursion every level would be a place of its own.
  const FaultKey key{&op, warp.activation->depth < 16 ? warp.activation->chain : 0, kind};
  auto& places = warp.block->faults.places;
  BlockFaults::Place& place =
      places.try_emplace(key, BlockFaults::Place{places.size()}).first->second;
  const LaneMask fresh = lanes & ~place.warps[warp.index];
  if (fresh == 0) return;
  place.warps[warp.index] |= fresh;

  const std::lock_guard lock(mutex_);
  FaultRecord& record = records_[key];
  const std::pair first(warp.block->index(), warp.Thread(FirstLane(fresh)));
  if (record.threads == 0 || first < std::pair(record.block, record.thread)) {
    std::tie(record.block, record.thread) = first;
    record.kind = kind;
    record.sequence = place.sequence;
    record.chain = ChainOf(op, warp.activation);
    describe(record);
  }
  record.threads += std::popcount(fresh);
}

void FaultLog::Abort(Warp& warp, const Op& op, LaneMask lanes, KernelAbort::Kind kind,
                     const std::string& text) {
  Note(warp, op, lanes, FaultKind::kFatal, [&](FaultRecord& record) {
    record.fault = KernelAbort{.kind = kind, .text = text};
    record.outcome = OutcomeOf(kind);
  });
  warp.Exit(lanes);
}

void FaultLog::Unsupported(Warp& warp, const Op& op, const Gap& gap) {
  Note(warp, op, warp.active, FaultKind::kFatal, [&](FaultRecord& record) {
    record.gap = &gap;
    record.outcome = Outcome::kUnsupported;
  });
  warp.Exit(warp.active);
  launch_.Stop();
}

StackId FaultLog::Intern(const CallChain& chain) {
  constexpr size_t kMostFrames = 64;
  if (chain.empty()) return StackId::kNone;
  const std::lock_guard lock(stacks_mutex_);
  const auto [known, is_new] = stacks_.try_emplace(chain);
  if (!is_new) return known->second;
  std::vector<Frame> frames;
  for (const Op* op : chain) {
    if (frames.size() >= kMostFrames && op != chain.back()) continue;
    const FunctionCode& function = *op->info->function;
    for (ptx::SourceFrame& frame :
         ptx::FramesAt(*function.module, *function.source, op->info->statement)) {
      frames.push_back({std::move(frame.function), std::move(frame.file), frame.line,
                        launch_.code.program->binary()});
    }
  }
  return known->second = launch_.services.stacks.InternDevice(frames);
}

KernelSite FaultLog::SiteOf(const CallChain& chain, uint64_t block, uint32_t thread) {
  const Launch& config = launch_.config;
  return {config, Intern(chain), Unflatten(block, config.grid), Unflatten(thread, config.block)};
}

KernelSite FaultLog::SiteOf(const Warp& warp, const Op& op, int lane) {
  return SiteOf(ChainOf(op, warp.activation), warp.block->index(), warp.Thread(lane));
}

void FaultLog::Deliver(FaultRecord& record) {
  KernelSite site = SiteOf(record.chain, record.block, record.thread);
  if (record.gap != nullptr) {
    Gap gap = *record.gap;
    gap.traces = {{Role::kHere, site.stack}, {Role::kLaunched, launch_.config.stack}};
    return launch_.services.sink.ReportGap(gap);
  }
  // A launch that was cut short has no exact count, and nor has a race.
  site.threads = launch_.stopped() || IsRace(record) ? 0 : record.threads;
  std::visit([&](auto& fault) { fault.site = site; }, record.fault);
  if (auto* race = std::get_if<DataRace>(&record.fault)) {
    race->other = SiteOf(record.other, record.other_block, record.other_thread);
  } else if (auto* divergence = std::get_if<BarrierDivergence>(&record.fault)) {
    divergence->other = Intern(record.other);
  } else if (auto* use = std::get_if<UndefinedUse>(&record.fault)) {
    OriginTable& origins = launch_.memory.origins();
    const std::optional<UndefinedOrigin> origin = origins.Unexplained(record.origin);
    if (!origin) return;
    use->origin = *origin;
    origins.Explain(record.origin);
  }
  launch_.services.observer.OnKernelFault(record.fault);
}

Outcome FaultLog::Report() {
  std::vector<FaultRecord*> records;
  for (auto& [key, record] : records_) records.push_back(&record);
  std::ranges::sort(records, {}, [](const FaultRecord* record) {
    return std::tuple(record->block, record->sequence, record->thread);
  });
  // A deadlock is the last thing to happen, whichever block shows it.
  std::stable_partition(records.begin(), records.end(), [](const FaultRecord* record) {
    return record->outcome != Outcome::kDeadlock;
  });
  Outcome outcome = Outcome::kDone;
  const auto fatal = std::ranges::find(records, FaultKind::kFatal, &FaultRecord::kind);
  if (fatal != records.end()) {
    outcome = (*fatal)->outcome;
    records.erase(fatal + 1, records.end());
  }
  DropRepeatedRaces(records);
  if (std::ranges::any_of(records, [](auto* record) { return LeavesUnwritten(*record); })) {
    launch_.services.origins.ExplainThoseOf(launch_);
  }

  // Unrolling makes many ops of one line.
  std::set<std::tuple<StackId, FaultKind, AccessKind>> reported;
  for (FaultRecord* record : records) {
    const auto* access = std::get_if<BadAccess>(&record->fault);
    const StackId stack = Intern(record->chain);
    const bool has_line = launch_.services.stacks.Get(stack).frames.front().line != 0;
    if (reported.emplace(stack, record->kind, access ? access->kind : AccessKind::kRead).second ||
        !has_line) {
      Deliver(*record);
    }
  }
  return outcome;
}

}  // namespace cudacheck::cpu
