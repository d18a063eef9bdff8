#include "engine/checks/race_rules.h"

#include <optional>

#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

using RaceKind = DataRace::Kind;

bool IsStrong(const AccessInfo& access) { return access.ordering.strength != Strength::kWeak; }
bool IsVolatile(const AccessInfo& access) {
  return access.ordering.strength == Strength::kVolatile;
}

// Two threads that each add 1 store the same value, and yet an update is lost. Two that set the
// same bit lose nothing.
bool LosesUpdate(const AccessInfo& now, const AccessInfo& before, bool same_value) {
  if (now.kind != AccessKind::kWrite || before.kind != AccessKind::kWrite) return false;
  if (!now.read_modify_write || !before.read_modify_write) return false;
  return same_value ? now.stores_modified && !now.sets_fixed_bits
                    : now.stores_modified || !IsStrong(now);
}

// A stale value does no harm to a peek before an atomicCAS or atomicMax. A sum in shared memory is
// different: reading it early means a missing barrier.
bool IsPeekAt(const AccessInfo& load, const AccessInfo& other, Space space) {
  return load.access_class == AccessClass::kPeek && other.ordering.strength == Strength::kAtomic &&
         (space == Space::kGlobal || !other.counts);
}

// An atomic on a byte is made of a load and a swap of the whole word, which leave the other bytes
// as they find them.
bool MayOnlyPassOver(const AccessInfo& word, const AccessInfo& narrow) {
  return word.may_overhang && narrow.bytes() < word.bytes();
}

std::optional<RaceKind> KindOfRace(const LaneAccess& later, const EarlierAccess& earlier,
                                   bool same_value) {
  const Warp& warp = later.warp;
  const BlockOrder& order = warp.block->races.order;
  const AccessInfo &now = later.op.info->access, &before = earlier.op.info->access;
  const bool same_block = earlier.moment.block == warp.block->index();
  const bool same_warp = same_block && earlier.moment.warp() == warp.index;
  const bool both_strong = IsStrong(now) && IsStrong(before);
  const bool lost_update = LosesUpdate(now, before, same_value);

  if (same_value && !lost_update) return std::nullopt;
  if (MayOnlyPassOver(now, before) || MayOnlyPassOver(before, now)) return std::nullopt;
  if (both_strong && !same_block) {
    if (std::min(now.ordering.scope, before.ordering.scope) == Scope::kBlock)
      return RaceKind::kNarrowScope;
    if ((now.ordering.only_cluster || before.ordering.only_cluster) &&
        !warp.launch->InOneCluster(earlier.moment.block, warp.block->index())) {
      return RaceKind::kClusterScope;
    }
  }
  // A strong access needs no fence to precede what a thread does after it has seen the result, as
  // when the last block to arrive resets the counter.
  const bool handed_over = order.SeemsHandedOver(earlier.moment, IsStrong(before), warp.index);
  if (IsStrong(before) && (handed_over || (!IsStrong(now) && now.kind == AccessKind::kWrite &&
                                           order.HasObserved(warp.index, *later.group.object)))) {
    return std::nullopt;
  }
  if (lost_update) return handed_over ? RaceKind::kHandOver : RaceKind::kLostUpdate;
  if (both_strong) {
    // Volatile accesses within a warp count on its lanes running in step, which they need not.
    if (same_warp && IsVolatile(now) && IsVolatile(before)) return RaceKind::kWarpSynchronous;
    return std::nullopt;
  }
  if (IsPeekAt(now, before, later.group.space) || IsPeekAt(before, now, later.group.space))
    return std::nullopt;
  if (now.sets_fixed_bits && before.sets_fixed_bits && now.kind != before.kind) return std::nullopt;
  if (same_warp && (IsVolatile(now) || IsVolatile(before))) return RaceKind::kWarpSynchronous;
  const auto awaits = [](const AccessInfo& access) {
    return access.waits && access.kind == AccessKind::kRead;
  };
  return handed_over || awaits(now) || awaits(before) ? RaceKind::kHandOver : RaceKind::kUnordered;
}

// A library answers for its own shared variables, and for the order of its blocks if they wait for
// each other: thrust::unique works in place, behind flags that have no fences. An update that the
// user's functor loses is still the user's.
bool IsLibrarysOwn(const LaneAccess& later, const EarlierAccess& earlier, RaceKind kind) {
  const KernelCode& kernel = later.warp.launch->code;
  const bool same_block = earlier.moment.block == later.warp.block->index();
  // Triton lets threads repeat each other's work, and places the barriers itself.
  if (kernel.hides_threads && same_block) return true;
  if (later.group.space == Space::kShared)
    return kernel.shared[later.group.object->serial].owned_by_library;
  return kernel.owned_by_library && kernel.waits && kind != RaceKind::kLostUpdate && !same_block;
}

// The calls that led to the earlier access are known only if it is in the later one's function.
KernelSite SiteOf(const EarlierAccess& earlier, const LaneAccess& later) {
  const bool same_function = earlier.op.info->function == later.op.info->function;
  return later.warp.launch->faults.SiteOf(
      same_function ? ChainOf(earlier.op, later.warp.activation()) : CallChain{&earlier.op},
      earlier.moment.block, earlier.moment.thread);
}

}  // namespace

void JudgeRace(const LaneAccess& later, const EarlierAccess& earlier, bool same_value) {
  const std::optional<RaceKind> kind = KindOfRace(later, earlier, same_value);
  if (!kind || IsLibrarysOwn(later, earlier, *kind)) return;
  Warp& warp = later.warp;
  const AccessGroup& group = later.group;
  // A place keeps one record of each FaultKind, so a mild race there cannot hide a grave one.
  const FaultKind fault = kind == RaceKind::kLostUpdate  ? FaultKind::kLostUpdate
                          : kind == RaceKind::kUnordered ? FaultKind::kRace
                                                         : FaultKind::kMildRace;
  // The blocks of a cluster each have a copy of a variable, and to the user those are one.
  const Address base = group.space == Space::kShared ? SharedAddress(group.object->serial)
                                                     : group.object->range.begin;
  warp.launch->faults.Note({warp, later.op, LaneBit(later.lane)}, fault, [&](FaultRecord& record) {
    record.fault = DataRace{.other = SiteOf(earlier, later),
                            .kind = *kind,
                            .access = later.op.info->access.kind,
                            .other_access = earlier.op.info->access.kind,
                            .space = group.space,
                            .address = group.AddressOf(later.lane),
                            .object = DescribeObject(warp, *group.object, group.space),
                            .object_base = base};
  });
}

}  // namespace cudacheck::engine
