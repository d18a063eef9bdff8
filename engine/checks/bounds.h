// From the addresses of an access to the objects that they may reach.
#pragma once

#include <numeric>
#include <optional>

#include "engine/code/tag.h"
#include "engine/run/access_group.h"
#include "engine/run/block.h"
#include "engine/run/register_shadows.h"

namespace cudacheck::engine {

// Takes the lowest lane of `left` and all that reach the same object. If that lane is at fault,
// it is reported with the others that make the same mistake, and the group is left empty.
void TakeGroup(Warp& warp, const Op& op, LaneMask& left, AccessGroup& group);

// For a write to an object that may refuse it. If it does, that is reported and the result is true.
bool RefuseWrite(Warp& warp, const Op& op, const AccessGroup& group);

// For the engine's own functions, such as printf. Empty if the byte belongs to no live object.
struct PeekedByte {
  std::byte* place;
  MemoryObject* object;
  Taint taint;  // set if an undefined value was stored there
};
std::optional<PeekedByte> Peek(Warp& warp, int lane, Address address);

// Whether each half of the addresses goes up by `step`.
template <typename T>
[[gnu::always_inline]] inline bool GoUpBy(T step, const T* addresses) {
  static constexpr auto kPositions = [] {
    std::array<T, kHalfWarp> positions{};
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }();
  T gaps = 0;
#pragma GCC unroll 4
  for (int i = 0; i < kHalfWarp; ++i) {
    const T distance = kPositions[i] * step;
    gaps |= (addresses[i] - distance) ^ addresses[0];
    gaps |= (addresses[kHalfWarp + i] - distance) ^ addresses[kHalfWarp];
  }
  return gaps == 0;
}

// Whether the group's lanes, at `addresses` plus `displacement`, are aligned and inside the extent.
// The sums are as narrow as the addresses, so shared memory takes half the vector instructions.
template <typename T>
[[gnu::always_inline]] inline bool Fits(const T* addresses, uint64_t displacement,
                                        const Extent& extent, AccessGroup& group) {
  const Address base = extent.object->range.begin;
  const T bytes = group.bytes, shift = displacement - base;
  // With aligned bounds, the distances to them show an overrun in the top bit and misalignment in
  // the lowest ones.
  const T lowest = (extent.range.begin - base + bytes - 1) & -bytes;
  const T highest = (extent.range.end() - base - bytes) & -bytes;
  const T faulty = ~(~T{0} >> 1) | (bytes - 1);
  T distances = base & (bytes - 1);
  const auto measure = [&](T offset) { distances |= (offset - lowest) | (highest - offset); };
  group.object = extent.object;
  group.contiguous = false;
  group.halves = Halves::kScattered;
  const T step = addresses[1] - addresses[0];
  if (group.lanes != kAllLanes) {
    for (const int lane : Lanes(group.lanes)) {
      measure(group.offsets[lane] = T(addresses[lane] + shift));
    }
  } else if (step == 0 ? GoUpBy<T>(0, addresses) : step == bytes && GoUpBy<T>(bytes, addresses)) {
#pragma GCC ivdep
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) group.offsets[lane] = T(addresses[lane] + shift);
#pragma GCC unroll 4
    for (const int lane : {0, kHalfWarp - 1, kHalfWarp, kLanes - 1})
      measure(addresses[lane] + shift);
    group.halves = step == 0 ? Halves::kUniform : Halves::kContiguous;
    group.contiguous = step != 0 && addresses[kHalfWarp] - addresses[0] == kHalfWarp * bytes;
  } else {
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) {
      const T offset = addresses[lane] + shift;
      group.offsets[lane] = offset;
      measure(offset);
    }
  }
  return (distances & faulty) == 0;
}

// True if all active lanes make one group, found without a call. kBytes is the size of the
// access, or 0 if only the op knows it.
template <Space kSpace, uint32_t kBytes>
[[gnu::always_inline]] inline bool TakeAll(Warp& warp, const Op& op, AccessGroup& group) {
  group.lanes = warp.active();
  group.bytes = kBytes != 0 ? kBytes : op.info->access.bytes();
  const int first = FirstLane(warp.active());
  if constexpr (kSpace == Space::kShared) {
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
        differences |=
            (tags[lane] ^ tag.bits()) & -uint64_t((warp.active() & kLaneBits[lane]) != 0);
      }
      if (differences != 0) return false;
    }
    group.space = Space::kGlobal;
    return Fits(warp.At<uint64_t>(op.slots[kAddressSlot]), op.immediate, *extent, group);
  }
}

}  // namespace cudacheck::engine
