// Where undefined values arise, in loads of what was never written, and how they pass through
// memory.
#pragma once

#include "engine/run/access_group.h"
#include "engine/run/register_shadows.h"

namespace cudacheck::engine {

// At most eight aligned bytes each.
Undefined UndefinedInMemory(Warp& warp, const Op& op, const AccessGroup& group, int lane,
                            uint32_t distance, uint32_t size);
void SetUndefinedInMemory(MemoryObject& object, uint64_t offset, uint32_t size, Undefined value);

// For a load of at most eight aligned bytes into the slot, after it has moved the values and their
// undefined bits. What the lanes have never written becomes undefined, with this op as its origin.
struct LocalLoad {
  int slot;
  uint32_t size;
  bool sign_extends;
};
void LoadUnwritten(Warp& warp, const Op& op, LaneMask lanes, const Row<uint64_t>& offsets,
                   LocalLoad load);
// For an op that finds that the lanes use the register in its first slot before they have written
// it.
void UndefineRegister(Warp& warp, const Op& op, LaneMask lanes, bool may_steer);
// For a system call that reads a byte which the lane has never written.
Taint TaintOfUnwrittenLocal(Warp& warp, const Op& op, int lane, uint64_t offset);

// Before an atomic changes the values.
enum class AtomicUpdate : uint8_t { kCompute, kReplace, kCompareAndSwap, kSetBits, kClearBits };
void AtomicUndefined(Warp& warp, const Op& op, const AccessGroup& group, AtomicUpdate update);

// After a load or a store has moved the values.
void LoadUndefined(Warp& warp, const Op& op, const AccessGroup& group);
void StoreUndefined(Warp& warp, const Op& op, const AccessGroup& group);

inline bool AllDefined(const AccessGroup& group) {
  MemoryObject& object = *group.object;
  if (object.InDefinedPrefix(0, object.range.size)) return true;
  if (group.space == Space::kShared &&
      object.defined.Members(object.defined_prefix.load(std::memory_order_relaxed), 1) != 0) {
    object.ExtendDefinedPrefix();
    if (object.InDefinedPrefix(0, object.range.size)) return true;
  }
  if (group.halves != Halves::kScattered) {
    return object.defined.Contains(group.offsets[0], group.HalfBytes()) &&
           object.defined.Contains(group.offsets[kHalfWarp], group.HalfBytes());
  }
  const ByteSet defined = object.defined;
  uint64_t common = LowBits(group.bytes);
  for (const int lane : Lanes(group.lanes)) common &= defined.Members(group.offsets[lane], 64);
  return common == LowBits(group.bytes);
}

}  // namespace cudacheck::engine
