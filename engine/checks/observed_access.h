// An access on its way through the race check, and what the check's parts all ask about it.
#pragma once

#include "engine/checks/race_rules.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {

constexpr uint32_t PlanesOf(AccessClass kind) { return 3u << ShadowChunk::PlaneOf(kind); }
inline constexpr uint32_t kWritingPlanes = ~0u << kWritePlane;

// By space and class: the planes whose accesses may race with it.
inline constexpr auto kRivalPlanes = [] {
  std::array<std::array<uint32_t, kAccessClasses>, 2> planes{};
  for (const Space space : {Space::kGlobal, Space::kShared}) {
    for (int a = 0; a < kAccessClasses; ++a) {
      for (int b = 0; b < kAccessClasses; ++b) {
        if (ClassesMayRace(AccessClass(a), AccessClass(b), space))
          planes[int(space)][a] |= PlanesOf(AccessClass(b));
      }
    }
  }
  return planes;
}();

// One access of one warp.
struct ObservedAccess {
  uint32_t warp() const { return (cell >> kThreadShift) / kLanes; }
  // The same for some of its lanes.
  ObservedAccess Of(const AccessGroup& some) const {
    return {block, some, kind, read_modify_write, cell, values, rivals, maker};
  }

  Block& block;
  const AccessGroup& group;
  AccessClass kind;
  bool read_modify_write;
  Cell cell;                // of lane 0
  const std::byte* values;  // of a store
  uint32_t rivals;          // the planes to compare it with
  // If a repeat of it may be left out: its cell of lane 0, with what the check asks of the site in
  // the site's place.
  uint64_t maker = 0;
};

// What a short cut for global memory has done.
struct LanesObserved {
  LaneMask left;              // for the line observer
  bool is_settled;            // see ObserveInGlobalLines
  bool has_met_list = false;  // the first lane that is left may fit into its line's list
};

// How far an earlier access is from the one at hand. It is signed, since vectors compare only so.
using Distance = int64_t;
inline constexpr Distance kOrdered = 0, kOtherLane = 1, kOtherWarp = 2, kOtherBlock = 3;

// What the lanes of the access's warp know from barriers, and from meeting each other.
class SimpleOrder {
 public:
  explicit SimpleOrder(const ObservedAccess& access)
      : SimpleOrder(access.block.launch().races.format, access.block.races.order, access.warp()) {}

  bool HaveOneThread(Cell a, Cell b) const { return ((a ^ b) & (kThreadBits | block_bits_)) == 0; }
  // Whether they have one epoch and one size too.
  bool HaveOneMoment(Cell a, Cell b) const {
    return ((a ^ b) & (kThreadBits | block_bits_ | epoch_bits_ | kFormBits)) == 0;
  }
  bool IsBehindBarrier(Cell earlier, Cell later) const {
    return ((earlier ^ later) & block_bits_) == 0 && int64_t(earlier & epoch_bits_) < barrier_;
  }
  bool IsOrdered(Cell earlier, Cell later) const {
    if (HaveOneThread(earlier, later)) return true;
    if (((earlier ^ later) & block_bits_) != 0) return false;
    const auto epoch = int64_t(earlier & epoch_bits_);
    return epoch < barrier_ || (epoch < meeting_ && ((earlier ^ later) & kWarpBits) == 0);
  }
  // Has no branch, so that a loop over cells becomes vector code.
  Distance Between(Cell earlier, Cell later) const {
    const Cell differences = earlier ^ later;
    const auto epoch = int64_t(earlier & epoch_bits_);
    const Distance in_warp =
        ((epoch < meeting_) | ((differences & kThreadBits) == 0)) ? kOrdered : kOtherLane;
    const Distance in_block = (differences & kWarpBits) != 0 ? kOtherWarp : in_warp;
    return (differences & block_bits_) != 0 ? kOtherBlock : epoch < barrier_ ? kOrdered : in_block;
  }

 private:
  static constexpr Cell kWarpBits = kThreadBits & ~(Cell{kLanes - 1} << kThreadShift);

  SimpleOrder(const CellFormat& format, const BlockOrder& order, uint32_t warp)
      : block_bits_(format.block_bits),
        epoch_bits_(format.epoch_bits),
        barrier_(int64_t{order.barrier()} << format.epoch_shift),
        meeting_(int64_t{order.LastMeetingOf(warp)} << format.epoch_shift) {}

  Cell block_bits_, epoch_bits_;
  int64_t barrier_, meeting_;  // epochs, in their place in a cell
};

// Whether it is a plain load or store, as only those are ever listed.
inline bool IsWeak(const ObservedAccess& access) {
  return access.kind == AccessClass::kRead ||
         (access.kind == AccessClass::kWrite && access.values != nullptr);
}

// Whether CoveredReads applies to this access to global memory.
inline bool MayBeCovered(const ObservedAccess& access) {
  const KernelCode& code = access.block.launch().code;
  return access.kind == AccessClass::kRead && !code.releases && !code.uses_cluster;
}

inline ShadowArena& GlobalArenaOf(Block& block) {
  ShadowArena*& arena = block.races.global_arena;
  if (arena == nullptr) arena = &block.launch().races.shadow.LendArena();
  return *arena;
}

}  // namespace cudacheck::engine
