#include "engine/run/race_rules.h"

#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

bool IsPlain(const AccessInfo& access) { return access.ordering == Ordering::kPlain; }

// Whether the two are written so as to meet.
bool MeantToMeet(const AccessInfo& a, const AccessInfo& b, Space space, bool same_warp) {
  if (IsPlain(a) && IsPlain(b)) return false;
  if (IsPlain(a) || IsPlain(b)) {
    // A look before an atomicCAS or atomicMax; but not at a shared sum that is still growing.
    const AccessInfo &plain = IsPlain(a) ? a : b, &other = IsPlain(a) ? b : a;
    return plain.only_steers && other.kind == AccessKind::kAtomic &&
           (other.ordering == Ordering::kFlag || space == Space::kGlobal);
  }
  if (a.ordering != Ordering::kVolatile || b.ordering != Ordering::kVolatile) return true;
  return !same_warp && (space == Space::kGlobal || a.kind == b.kind);
}

}  // namespace

void JudgeRace(Warp& warp, const Op& op, const AccessGroup& group, int lane,
               const std::byte* stored, const EarlierAccess& earlier) {
  if (earlier.op == nullptr) return;
  const AccessInfo &now = op.info->access, &before = earlier.op->info->access;
  const bool same_warp =
      earlier.block == warp.block->index() && earlier.thread / kLanes == warp.index;
  const bool unchanged = stored != nullptr && SameElement(stored, group.At(lane), group.bytes);
  const bool both_write = stored != nullptr && before.kind == AccessKind::kWrite;
  // Two threads that add 1 write the same value too, but two that set a bit lose nothing.
  const bool lost_update = both_write && now.read_modify_write && before.read_modify_write &&
                           (unchanged ? now.stores_modified && !now.sets_fixed_bits
                                      : now.stores_modified || IsPlain(now));
  if (!lost_update) {
    if (unchanged && before.kind != AccessKind::kAtomic) return;
    if ((earlier.part & kAgreed) != 0 && now.kind == AccessKind::kRead) return;
    if (now.sets_fixed_bits && before.sets_fixed_bits && !both_write) return;
    if (MeantToMeet(now, before, group.space, same_warp)) return;
  }
  const bool warp_synchronous =
      !lost_update && same_warp &&
      (now.ordering == Ordering::kVolatile || before.ordering == Ordering::kVolatile);
  const FaultKind kind = lost_update        ? FaultKind::kLostUpdate
                         : warp_synchronous ? FaultKind::kWarpRace
                                            : FaultKind::kRace;
  warp.launch->faults.Note({warp, op, LaneBit(lane)}, kind, [&](FaultRecord& record) {
    record.fault = DataRace{.kind = now.kind,
                            .other_kind = before.kind,
                            .space = group.space,
                            .address = group.object->range.begin + group.offsets[lane],
                            .object = Describe(warp, *group.object, group.space),
                            .lost_update = lost_update,
                            .warp_synchronous = warp_synchronous};
    record.object = group.object->range.begin;
    // The calls that led to the other access are known only if it is in the same function.
    const bool same_function = earlier.op->info->function == op.info->function;
    record.other = same_function ? ChainOf(*earlier.op, warp.activation()) : CallChain{earlier.op};
    record.other_block = earlier.block;
    record.other_thread = earlier.thread;
  });
}

}  // namespace cudacheck::engine
