#include "engine/checks/race_rules.h"

#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

bool IsPlain(const AccessInfo& access) { return access.ordering == Ordering::kPlain; }

// Whether the program means the two to be concurrent.
bool AreSynchronising(const AccessInfo& a, const AccessInfo& b, Space space, bool same_warp) {
  if (IsPlain(a) && IsPlain(b)) return false;
  if (IsPlain(a) || IsPlain(b)) {
    // A plain load may peek at a value to spare an atomicCAS or atomicMax, since a stale one does
    // no harm there. A sum in shared memory is different: reading it early means a missing barrier.
    const AccessInfo &plain = IsPlain(a) ? a : b, &other = IsPlain(a) ? b : a;
    return plain.only_steers && other.kind == AccessKind::kAtomic &&
           (other.ordering == Ordering::kFlag || space == Space::kGlobal);
  }
  if (a.ordering != Ordering::kVolatile || b.ordering != Ordering::kVolatile) return true;
  // Volatile accesses within a warp count on its lanes running in step, which they need not.
  return !same_warp && (space == Space::kGlobal || a.kind == b.kind);
}

// The calls that led to the earlier access are known only if it is in the later one's function.
KernelSite SiteOf(const EarlierAccess& earlier, const LaneAccess& later) {
  CallChain chain;
  if (earlier.op != nullptr) {
    const bool same_function = earlier.op->info->function == later.op.info->function;
    chain = same_function ? ChainOf(*earlier.op, later.warp.activation()) : CallChain{earlier.op};
  }
  return later.warp.launch->faults.SiteOf(chain, earlier.block, earlier.thread);
}

}  // namespace

void JudgeRace(const LaneAccess& later, const EarlierAccess& earlier) {
  Warp& warp = later.warp;
  const AccessGroup& group = later.group;
  const AccessInfo &now = later.op.info->access, &before = earlier.access;
  const bool same_warp =
      earlier.block == warp.block->index() && earlier.thread / kLanes == warp.index;
  const bool unchanged = later.StoresSameValue();
  const bool both_store = later.stored != nullptr && before.kind == AccessKind::kWrite;
  // Two threads that each add 1 store the same value, and yet an update is lost. Two that set the
  // same bit lose nothing.
  const bool lost_update = both_store && now.read_modify_write && before.read_modify_write &&
                           (unchanged ? now.stores_modified && !now.sets_fixed_bits
                                      : now.stores_modified || IsPlain(now));
  if (!lost_update) {
    if (unchanged && before.kind != AccessKind::kAtomic) return;
    if ((earlier.coverage & kSilentStore) != 0 && now.kind == AccessKind::kRead) return;
    if (now.sets_fixed_bits && before.sets_fixed_bits && !both_store) return;
    if (AreSynchronising(now, before, group.space, same_warp)) return;
  }
  const bool warp_synchronous =
      !lost_update && same_warp &&
      (now.ordering == Ordering::kVolatile || before.ordering == Ordering::kVolatile);
  const FaultKind kind = lost_update        ? FaultKind::kLostUpdate
                         : warp_synchronous ? FaultKind::kWarpRace
                                            : FaultKind::kRace;
  warp.launch->faults.Note({warp, later.op, LaneBit(later.lane)}, kind, [&](FaultRecord& record) {
    record.fault = DataRace{.other = SiteOf(earlier, later),
                            .kind = now.kind,
                            .other_kind = before.kind,
                            .space = group.space,
                            .address = group.AddressOf(later.lane),
                            .object = DescribeObject(warp, *group.object, group.space),
                            .lost_update = lost_update,
                            .warp_synchronous = warp_synchronous,
                            .object_base = group.object->range.begin};
  });
}

}  // namespace cudacheck::engine
