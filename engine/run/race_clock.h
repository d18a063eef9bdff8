// Happens-before among the threads of one block, for the race check (checks/race_rules.h).
#pragma once

#include <array>
#include <cstdint>

#include "engine/code/lanes.h"

namespace cudacheck::engine {

// One worker runs the whole block, so one counter serves in place of vector clocks. Each access
// gets the current epoch, and a synchronisation begins a new one if any access has got the old. An
// access happens before another thread's later one if between them lies
// - a barrier of the block,
// - a release by the first one's warp and an acquire by the second one's, whichever flag they use,
// - or, for two lanes of a warp, a warp-wide instruction that each of them took part in.
// That orders more than PTX does, so it can hide a race but not invent one.
class RaceClock {
 public:
  void Reset() {
    if (has_warp_order_) warps_ = {};
    epoch_ = barrier_ = 1;
    epoch_used_ = has_warp_order_ = has_acquired_ = false;
    last_release_ = 0;
  }

  // The epoch to record for an access. Past `limit` it stands still, so accesses count as old.
  uint32_t UseEpoch(uint32_t limit) {
    epoch_used_ = true;
    return epoch_ < limit ? epoch_ : limit;
  }

  void OnBarrier() { barrier_ = Advance(); }
  void OnWarpSync(uint32_t warp, LaneMask lanes) {
    Row<uint32_t> now;
    now.fill(Advance());
    Blend(Change(warp).synced.data(), now.data(), lanes);
  }
  // True if it publishes accesses that no release has before.
  bool OnRelease(uint32_t warp) {
    const uint32_t before = last_release_;
    last_release_ = Change(warp).released = Advance();
    return last_release_ != before && last_release_ > 1;
  }
  void OnAcquire(uint32_t warp) {
    Change(warp).acquired = Advance();
    has_acquired_ = true;
  }

  // Whether what `earlier_thread` did in `epoch` happens before the next access of `thread`.
  bool HappensBefore(uint32_t epoch, uint32_t earlier_thread, uint32_t thread) const {
    if (epoch < barrier_ || earlier_thread == thread) return true;
    if (!has_warp_order_) return false;
    const WarpEpochs &before = warps_[earlier_thread / kLanes], &after = warps_[thread / kLanes];
    if (epoch < before.released && epoch < after.acquired) return true;
    return &before == &after && epoch < before.synced[earlier_thread % kLanes] &&
           epoch < after.synced[thread % kLanes];
  }

  uint32_t epoch() const { return epoch_; }
  // The first epoch after the last barrier.
  uint32_t barrier() const { return barrier_; }
  uint32_t last_release() const { return last_release_; }
  // Whether anything but barriers has ordered accesses.
  bool has_warp_order() const { return has_warp_order_; }
  bool has_acquired() const { return has_acquired_; }

 private:
  // The epochs that began at a warp's latest synchronisations. Releases and acquires count for the
  // whole warp, because one lane often makes them on behalf of the others.
  struct WarpEpochs {
    Row<uint32_t> synced;
    uint32_t released, acquired;
  };

  uint32_t Advance() {
    epoch_ += epoch_used_;
    epoch_used_ = false;
    return epoch_;
  }
  WarpEpochs& Change(uint32_t warp) {
    has_warp_order_ = true;
    return warps_[warp];
  }

  uint32_t epoch_ = 1, barrier_ = 1, last_release_ = 0;
  bool epoch_used_ = false, has_warp_order_ = false, has_acquired_ = false;
  std::array<WarpEpochs, kMostWarps> warps_{};
};

}  // namespace cudacheck::engine
