// Which of a block's earlier accesses are ordered before a thread's next one.
#pragma once

#include <array>
#include <cstdint>

#include "engine/code/lanes.h"

namespace cudacheck::engine {

// Time advances at a synchronisation, if an access has been stamped since the last. The order is
// generous: any release followed by any acquire counts, whichever flag they use. So it can miss a
// race, but not invent one.
class RaceClock {
 public:
  void Reset() {
    if (fine_) warps_ = {};
    now_ = barrier_ = 1;
    stamped_ = fine_ = acquired_ = false;
    released_ = 0;
  }

  // Past `limit`, all accesses count as old.
  uint32_t Stamp(uint32_t limit) {
    stamped_ = true;
    return now_ < limit ? now_ : limit;
  }

  void OnBarrier() { barrier_ = Tick(); }
  void OnLanesMeet(uint32_t warp, LaneMask lanes) {
    Row<uint32_t> now;
    now.fill(Tick());
    Blend(Fine(warp).met.data(), now.data(), lanes);
  }
  // True if it publishes accesses that no release has before.
  bool OnRelease(uint32_t warp) {
    const uint32_t before = released_;
    released_ = Fine(warp).released = Tick();
    return released_ != before && released_ > 1;
  }
  void OnAcquire(uint32_t warp) {
    Fine(warp).acquired = Tick();
    acquired_ = true;
  }

  bool Orders(uint32_t time, uint32_t earlier_thread, uint32_t thread) const {
    if (time < barrier_ || earlier_thread == thread) return true;
    if (!fine_) return false;
    const WarpTimes &before = warps_[earlier_thread / kLanes], &after = warps_[thread / kLanes];
    if (time < before.released && time < after.acquired) return true;
    // Lanes that meet pass on what one of them releases, so a warp counts as a whole there.
    return &before == &after && time < before.met[earlier_thread % kLanes] &&
           time < after.met[thread % kLanes];
  }

  uint32_t now() const { return now_; }
  uint32_t barrier() const { return barrier_; }
  uint32_t released() const { return released_; }
  // Whether anything but barriers has ordered accesses.
  bool is_fine() const { return fine_; }
  bool has_acquired() const { return acquired_; }

 private:
  struct WarpTimes {
    Row<uint32_t> met;
    uint32_t released, acquired;
  };

  uint32_t Tick() {
    now_ += stamped_;
    stamped_ = false;
    return now_;
  }
  WarpTimes& Fine(uint32_t warp) {
    fine_ = true;
    return warps_[warp];
  }

  uint32_t now_ = 1, barrier_ = 1, released_ = 0;
  bool stamped_ = false, fine_ = false, acquired_ = false;
  std::array<WarpTimes, 32> warps_{};
};

}  // namespace cudacheck::engine
