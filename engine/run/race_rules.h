// Which pairs of unordered accesses are a race, in shared and in global memory alike.
#pragma once

#include <cstdint>

#include "engine/code/op.h"
#include "engine/run/access_group.h"

namespace cudacheck::engine {

// The bytes of a word that an access covers, in three bits: 0-3 one byte, 4-5 a half, 6 all.
// A fourth, kAgreed, marks a write of what had been written before, which no reader can notice.
inline constexpr uint32_t kWholeWord = 6, kAgreed = 8, kPartBits = 4;

constexpr uint32_t PartOf(uint64_t offset, uint32_t bytes) {
  return bytes >= 4 ? kWholeWord : bytes == 2 ? 4 + offset % 4 / 2 : offset % 4;
}
constexpr bool PartsOverlap(uint32_t a, uint32_t b) {
  constexpr uint64_t kBytes = 0x0FC3'8421'0FC3'8421;
  return (kBytes >> 4 * a & kBytes >> 4 * b & 0xF) != 0;
}

// An atomic leaves such a store in the shadow, for the other threads' atomics to meet.
inline bool IsPlainStore(const Op* op) {
  return op != nullptr && op->info->access.kind == AccessKind::kWrite &&
         op->info->access.ordering == Ordering::kPlain;
}

struct EarlierAccess {
  const Op* op;  // null if it is not known
  uint64_t block;
  uint32_t thread, part;
};

// Judges, and reports, one lane's access against an earlier one that nothing orders before it.
// `stored` has the lane's new bytes, which are not yet in memory; it is null unless this is a
// store.
void JudgeRace(Warp& warp, const Op& op, const AccessGroup& group, int lane,
               const std::byte* stored, const EarlierAccess& earlier);

}  // namespace cudacheck::engine
