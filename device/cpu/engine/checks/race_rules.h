// Which pairs of unordered accesses are a race, in shared and in global memory alike.
#pragma once

#include <cstdint>

#include "device/cpu/engine/code/op.h"
#include "device/cpu/engine/run/access_group.h"

namespace cudacheck::cpu {

// The bytes of a word that an access covers, in three bits: 0-3 one byte, 4-5 a half, 6 all.
// kAgreed is a word to which several threads wrote the same value, so that any may read it.
inline constexpr uint32_t kWholeWord = 6, kAgreed = 7;

constexpr uint32_t PartOf(uint64_t offset, uint32_t bytes) {
  return bytes >= 4 ? kWholeWord : bytes == 2 ? 4 + offset % 4 / 2 : offset % 4;
}
constexpr bool PartsOverlap(uint32_t a, uint32_t b) {
  constexpr uint32_t kBytes = 0xFFC3'8421;
  return (kBytes >> 4 * a & kBytes >> 4 * b & 0xF) != 0;
}

struct EarlierAccess {
  const Op* op;  // null if it is not known
  uint64_t block;
  uint32_t thread, part;
};

enum class Verdict : uint8_t { kHarmless, kAgrees, kRace };

// Judges, and reports, one lane's access against an earlier one that nothing orders before it.
// `stored` has the lane's new bytes, which are not yet in memory; it is null unless this is a
// store.
Verdict JudgeRace(Warp& warp, const Op& op, const AccessGroup& group, int lane,
                  const std::byte* stored, const EarlierAccess& earlier);

}  // namespace cudacheck::cpu
