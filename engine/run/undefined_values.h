// How undefined bits travel through ops and memory. A warp pays for this only while it holds some.
#pragma once

#include "engine/run/access_group.h"
#include "engine/run/fault_log.h"

namespace cudacheck::engine {

// Runs one op of a tainted warp.
const Op* RunWithUndefinedValues(Warp& warp, const Op* op);

void NoteUndefinedUse(const LanesAt& at, UndefinedUse::Kind kind, Taint taint);

Undefined UndefinedIn(const Warp& warp, const void* row, int lane);
void SetUndefined(Warp& warp, const void* row, int lane, Undefined value);

// At most eight aligned bytes each.
Undefined UndefinedInLocal(const Warp& warp, int lane, uint64_t offset, uint32_t size);
void SetUndefinedInLocal(Warp& warp, int lane, uint64_t offset, uint32_t size, Undefined value);
Undefined UndefinedInMemory(Warp& warp, const Op& op, const AccessGroup& group, int lane,
                            uint32_t distance, uint32_t size);
void SetUndefinedInMemory(MemoryObject& object, uint64_t offset, uint32_t size, Undefined value);

// Before an atomic changes the values.
enum class AtomicUpdate : uint8_t { kCompute, kReplace, kCompareAndSwap, kSetBits, kClearBits };
void AtomicUndefined(Warp& warp, const Op& op, const AccessGroup& group, AtomicUpdate update);

// After a load or a store has moved the values.
void LoadUndefined(Warp& warp, const Op& op, const AccessGroup& group);
void StoreUndefined(Warp& warp, const Op& op, const AccessGroup& group);

inline bool AllDefined(const AccessGroup& group) {
  MemoryObject& object = *group.object;
  if (object.InDefinedPrefix(0, object.range.size)) return true;
  if (group.space == Space::kShared) {
    object.ExtendDefinedPrefix();
    if (object.InDefinedPrefix(0, object.range.size)) return true;
  }
  if (group.contiguous) {
    const uint64_t end = group.offsets[0] + kLanes * group.bytes;
    return object.defined.FindAbsent(group.offsets[0], end) == end;
  }
  uint64_t common = LowBits(group.bytes);
  for (const int lane : Lanes(group.lanes))
    common &= object.defined.Members(group.offsets[lane], 64);
  return common == LowBits(group.bytes);
}

}  // namespace cudacheck::engine
