// The race check: its model, and the rules that shared and global memory have in common.
//
// The model. Two accesses conflict if different threads make them to the same byte and at least one
// writes. A conflicting pair is a race unless one happens before the other (run/race_clock.h) or
// JudgeRace exempts it. Each four-byte word has shadow cells (run/race_shadows.h) that remember an
// earlier access: its thread, its epoch, its site (the op) and the bytes that it covered. An access
// is compared with the word's cells, and then usually takes the place of one.
//
// Invariants.
// - The check only observes. It never changes the program's memory or the order of its threads.
// - Whatever it cannot represent errs towards a miss: an evicted cell is forgotten, and an epoch
//   past the last that fits a cell happens before everything.
// - A cell that is in use always tells the kind and purpose of its access, even if not its op.
// - Shared cells belong to one worker. Global cells are used by all workers without a lock. There a
//   store's bytes reach memory before its cell does, so whoever finds the cell compares with them.
//
// An observer is made for one access of one warp. The handler (instructions/accessing.h) offers it
// the whole row of lanes with BeforeRow, and if that declines, one lane at a time with BeforeLane.
// It carries out the store between that call and the matching AfterRow or AfterLane.
#pragma once

#include <cstdint>

#include "engine/run/access_group.h"
#include "engine/run/warp.h"

namespace cudacheck::engine {

// A cell's coverage names the bytes of the word: 0 to 3 are single bytes, 4 and 5 the halves.
inline constexpr uint32_t kLowHalf = 4, kWholeWord = 6, kCoverageBits = 4;
// Added to the coverage of a store that wrote the value which an earlier store had left there. No
// reader can tell whether it came before or after such a store.
inline constexpr uint32_t kSilentStore = 8;

constexpr uint32_t CoverageOf(uint64_t offset, uint32_t bytes) {
  return bytes >= 4 ? kWholeWord : bytes == 2 ? kLowHalf + offset % 4 / 2 : offset % 4;
}

constexpr bool CoveragesOverlap(uint32_t a, uint32_t b) {
  // Hexadecimal digit n has a bit for each byte that coverage n names.
  constexpr uint64_t kPlain = 0xF'C3'8421, kBytes = kPlain | kPlain << 4 * kSilentStore;
  return (kBytes >> 4 * a & kBytes >> 4 * b & 0xF) != 0;
}

// An atomic does not evict a plain store from its cell. The store may be ordered before this
// thread's atomic and still race with those of other threads, as when a counter is cleared late.
inline bool IsPlainStore(const AccessInfo& access) {
  return access.kind == AccessKind::kWrite && access.ordering == Ordering::kPlain;
}

// One lane's part in the access at hand.
struct LaneAccess {
  bool StoresSameValue() const {
    return stored != nullptr && SameElement(stored, group.At(lane), group.bytes);
  }

  Warp& warp;
  const Op& op;
  const AccessGroup& group;
  int lane;
  const std::byte* stored;  // the new bytes, which are not yet in memory; null unless it is a store
};

// What a shadow cell says.
struct EarlierAccess {
  const AccessInfo& access;
  const Op* op;  // null if it is not known
  uint64_t block;
  uint32_t thread, coverage;
};

// Reports two conflicting accesses of which neither happens before the other, unless they are
// exempt.
void JudgeRace(const LaneAccess& later, const EarlierAccess& earlier);

}  // namespace cudacheck::engine
