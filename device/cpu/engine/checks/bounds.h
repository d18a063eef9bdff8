// From the addresses of an access to the objects that they may reach.
#pragma once

#include <optional>

#include "device/cpu/engine/checks/register_shadows.h"
#include "device/cpu/engine/code/tag.h"
#include "device/cpu/engine/run/access_group.h"
#include "device/cpu/engine/run/block.h"

namespace cudacheck::cpu {

// The object as a report names it; empty for those that the analyzer knows by their address.
std::optional<KernelObject> Describe(const Warp& warp, const Object& object, Space space);

// Takes the lowest lane of `left` and all that reach the same object. If the lane is at fault, it
// is reported and taken alone, and the group is left empty.
void TakeGroup(Warp& warp, const Op& op, LaneMask& left, AccessGroup& group);

// For the engine's own functions, such as printf. Empty if the byte belongs to no live object.
struct PeekedByte {
  std::byte* place;
  Object* object;
  Taint taint;  // set if an undefined value was stored there
};
std::optional<PeekedByte> Peek(Warp& warp, int lane, Address address);

// The usual case: all lanes are active and inside one extent. `lowest` and `limit` bound their
// offsets, which are the addresses plus `shift`.
template <typename T>
[[gnu::always_inline]] inline bool FitsWhole(const T* addresses, uint64_t shift, int64_t lowest,
                                             int64_t limit, AccessGroup& group) {
  uint64_t outside = 0, all = 0, gaps = 0;
  const uint64_t bytes = group.bytes;
  uint64_t expected = addresses[0] + shift;
  for (int lane = 0; lane < kLanes; ++lane, expected += bytes) {
    const uint64_t offset = addresses[lane] + shift;
    group.offsets[lane] = offset;
    outside |= (offset - lowest) | (limit - offset);
    all |= offset;
    gaps |= offset ^ expected;
  }
  group.contiguous = gaps == 0;
  return int64_t(outside) >= 0 && (all & (bytes - 1)) == 0;
}

template <typename T>
[[gnu::always_inline]] inline bool Fits(const T* addresses, uint64_t displacement,
                                        const Extent& extent, AccessGroup& group) {
  const Address base = extent.object->range.begin;
  const int64_t lowest = extent.range.begin - base;
  const int64_t limit = lowest + int64_t(extent.range.size) - group.bytes;
  const uint64_t shift = displacement - base;
  group.object = extent.object;
  if ((base & (group.bytes - 1)) != 0) return false;
  if (group.lanes == kAllLanes) return FitsWhole(addresses, shift, lowest, limit, group);
  uint64_t outside = 0, all = 0;
  for (const int lane : Lanes(group.lanes)) {
    const uint64_t offset = group.offsets[lane] = addresses[lane] + shift;
    outside |= (offset - lowest) | (limit - offset);
    all |= offset;
  }
  group.contiguous = false;
  return int64_t(outside) >= 0 && (all & (group.bytes - 1)) == 0;
}

// True if all active lanes make one group, found without a call.
template <bool kShared>
[[gnu::always_inline]] inline bool TakeAll(Warp& warp, const Op& op, AccessGroup& group) {
  group.lanes = warp.active;
  group.bytes = op.info->access.bytes();
  const int first = FirstLane(warp.active);
  if constexpr (kShared) {
    const uint32_t* addresses = warp.At<uint32_t>(op.slots[kAddressSlot]);
    group.space = Space::kShared;
    return Fits(addresses, op.immediate, warp.block->shared.Near(addresses[first] + op.immediate),
                group);
  } else {
    const uint64_t* tags = warp.At<uint64_t>(op.slots[kTagSlot]);
    const Tag tag(tags[first]);
    if (!tag.binds() || tag.is_local()) return false;
    const Extent* extent = &tag.extent();
    if (extent->freed || extent->object->freed) return false;
    if (!op.info->access.uniform_tag) {
      uint64_t differences = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        differences |= (tags[lane] ^ tag.bits()) & -uint64_t((warp.active & kLaneBits[lane]) != 0);
      }
      if (differences != 0) return false;
    }
    group.space = Space::kGlobal;
    return Fits(warp.At<uint64_t>(op.slots[kAddressSlot]), op.immediate, *extent, group);
  }
}

}  // namespace cudacheck::cpu
