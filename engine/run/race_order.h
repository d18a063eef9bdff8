// Happens-before among the threads of a grid, after PTX's memory model.
//
// The model. One worker runs a whole block, so the block has one counter of epochs. Each access
// gets the current epoch, and a synchronisation begins a new one. An access happens before another
// thread's later one if a chain of these leads from the one to the other:
// - a barrier of a block or a cluster, for the warps that take part;
// - a warp-wide instruction, for the lanes that take part;
// - a hand-over. A release (a fence, or the order .release) is followed by a strong write of a
//   flag. A strong read of that flag is followed by an acquire (a fence, or the order .acquire).
//   Between blocks, all four need a scope wider than the block.
//
// It orders more than PTX does where GPUs do too and programs count on it. That can hide a race
// but not invent one.
// - A warp releases and acquires as a whole.
// - Shuffles and votes count as __syncwarp does.
// - A release stays in force across barriers and flags, so any thread behind them may write the
//   flag.
// - A barrier acquires, and so does an atomic counter. NVIDIA's last-block reduction has no fence
//   on the side that reads.
// - An arrival at a cluster's barrier releases, even a relaxed one.
// - A fence of a cluster's scope reaches the whole grid.
// - A flag keeps what all its writes have published.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "engine/code/op.h"
#include "engine/run/access_group.h"
#include "engine/run/vector_clock.h"
#include "operations/gap.h"

namespace cudacheck::engine {

// When an access was made, and by whom.
struct Moment {
  uint32_t warp() const { return thread / kLanes; }

  uint64_t block = 0;
  uint32_t thread = 0, epoch = 0;
};

// What each flag has published, by the number of its word in the address space.
using Flags = absl::flat_hash_map<Address, VectorClock>;

// What the blocks of a launch tell each other. Thread-safe.
class GridOrder {
 public:
  // `waits` says whether the kernel has an access that waits for a flag.
  GridOrder(uint64_t blocks, bool waits, GapSink& sink)
      : blocks(blocks), waits(waits), sink_(sink) {}

  void Publish(const AccessGroup& flags, const VectorClock& clock);
  void Collect(const AccessGroup& flags, VectorClock& clock);
  // While this stays the same, so does what Collect gives.
  uint64_t publications() const { return publications_; }
  // The epoch that began at the block's latest fence or strong write. Only if the kernel waits.
  std::atomic_ref<uint32_t> LastSignalOf(uint64_t block) {
    return std::atomic_ref(last_signals_.Get(std::min(blocks, kMostSignals))[block % kMostSignals]);
  }

  const uint64_t blocks;
  const bool waits;

 private:
  static constexpr uint64_t kMostSignals = 1 << 22;

  GapSink& sink_;
  std::atomic<uint64_t> publications_ = 0;
  Mutex mutex_;
  Flags flags_ ABSL_GUARDED_BY(mutex_);
  // What the host may have learnt from flags, and so may pass on in those that it sets.
  VectorClock told_host_ ABSL_GUARDED_BY(mutex_);
  // Thousands of locks that threads take at random give clocks with little in common, whose joins
  // would take most of the run. Then all flags are merged into one.
  uint64_t compared_nodes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t published_lanes_ ABSL_GUARDED_BY(mutex_) = 0;
  VectorClock merged_ ABSL_GUARDED_BY(mutex_);
  LazyArray<uint32_t> last_signals_;
};

// What the blocks of a cluster tell each other.
struct ClusterOrder {
  struct Barrier {
    VectorClock known, released;
  };

  Barrier arrivals, completed;  // so far, and up to the end of the last phase
  Flags flags;                  // in their shared memory
};

// What the threads of one block know.
class BlockOrder {
 public:
  void Start(GridOrder& grid, uint64_t block, uint32_t warps);

  // The epoch to record for an access.
  uint32_t UseEpoch() {
    epoch_used_ = true;
    return epoch_;
  }

  // A barrier of all the threads that have not exited.
  void OnBarrier();
  // A barrier of some warps, which keeps a clock.
  void OnArrival(uint32_t warp, VectorClock& barrier) { barrier.Join(Present(warp)); }
  void OnDeparture(uint32_t warp, const VectorClock& barrier) { Change(warp).known.Join(barrier); }
  void OnClusterArrival(uint32_t warp, ClusterOrder::Barrier& barrier);
  void OnClusterDeparture(uint32_t warp, const ClusterOrder::Barrier& barrier);
  void OnWarpSync(uint32_t warp, LaneMask lanes, LaneMask live);
  void OnWholeWarpSync(uint32_t warp) {
    warps_[warp].synced = Advance();
    warps_[warp].has_lanes = false;
  }
  void OnFence(uint32_t warp, Ordering ordering);
  // Before the flags change, so that whoever reads them finds what they publish.
  void OnStrongWrite(uint32_t warp, const AccessGroup& flags, Ordering ordering);
  // A compare-and-swap that is known to fail publishes nothing.
  void OnFailedSwap(uint32_t warp) { Signal(warp); }
  // After the flags were read, if the thread uses their values.
  void OnStrongRead(uint32_t warp, const AccessGroup& flags, const AccessInfo& access);

  // Whether the earlier access happens before the next one of this block's thread.
  bool HappensBefore(const Moment& earlier, uint32_t thread) const {
    const WarpOrder& own = warps_[thread / kLanes];
    if (earlier.block == block_) {
      if (earlier.epoch < barrier_ || earlier.thread == thread) return true;
      if (earlier.warp() == thread / kLanes &&
          (earlier.epoch < own.synced ||
           (own.has_lanes &&
            earlier.epoch < own.lanes[thread % kLanes][earlier.thread % kLanes]))) {
        return true;
      }
    }
    return !own.known.empty() && earlier.epoch < own.known.EpochOf(earlier.block, earlier.warp());
  }
  // A guess at whether a flag or lock was meant to order them, whatever its fences: the warp has
  // waited for some flag, and the other side has signalled since the access.
  bool SeemsHandedOver(const Moment& earlier, bool earlier_signals, uint32_t warp) const;
  // Whether the warp has waited on this object, or used the result of an atomic on it.
  bool HasObserved(uint32_t warp, const MemoryObject& object) const {
    return (warps_[warp].observed & BitOf(object)) != 0;
  }

  // The first epoch after the last barrier.
  uint32_t barrier() const { return barrier_; }
  // Whether some lanes of the warp may know more than others.
  bool HasLaneOrder(uint32_t warp) const { return warps_[warp].has_lanes; }
  // Whether it learns of other threads only at the block's barriers and when all its lanes meet.
  bool HasSimpleOrder(uint32_t warp) const {
    return !warps_[warp].has_lanes && warps_[warp].known.empty();
  }
  // The first epoch after all its lanes last met, at a barrier or by themselves.
  uint32_t LastMeetingOf(uint32_t warp) const { return std::max(barrier_, warps_[warp].synced); }

  ClusterOrder* cluster = nullptr;  // set if other blocks reach this one's shared memory

 private:
  template <typename T>
  using ByScope = std::array<T, 2>;

  struct WarpOrder {
    uint32_t synced = 0;  // the epoch that began when all its lanes last met
    // If only some have met since: for each lane, the epoch before which it knows each other lane.
    bool has_lanes = false;
    std::vector<Row<uint32_t>> lanes;
    VectorClock known;
    ByScope<VectorClock> released;  // what its next strong write will publish
    ByScope<VectorClock> seen;      // in flags, and not yet acquired
    uint64_t observed = 0;          // a bit for each object, which many share
    // The flag that all its lanes last collected from, and GridOrder::publications at the time.
    std::pair<Address, uint64_t> collected;
    uint32_t last_signal = 0;
    ByScope<bool> has_waited{};
  };

  static uint64_t BitOf(const MemoryObject& object) { return uint64_t{1} << object.serial % 64; }

  uint32_t Advance() {
    epoch_ += std::exchange(epoch_used_, false);
    return epoch_;
  }
  WarpOrder& Change(uint32_t warp) {
    has_hand_overs_ = true;
    return warps_[warp];
  }
  // All that happens before the warp's next access.
  VectorClock Present(uint32_t warp);
  void Signal(uint32_t warp);
  void CollectFromGrid(WarpOrder& own, const AccessGroup& flags);
  bool ReachesCluster(const AccessGroup& flags, Ordering ordering) const {
    return cluster != nullptr && flags.space == Space::kShared && ordering.scope == Scope::kDevice;
  }
  static void Acquire(WarpOrder& own, Scope scope);

  GridOrder* grid_ = nullptr;
  uint64_t block_ = 0;
  uint32_t epoch_ = 1, barrier_ = 1;
  bool epoch_used_ = false, has_hand_overs_ = false;
  std::vector<WarpOrder> warps_;
  Flags flags_;  // what the block's warps have published to each other since the last barrier
};

}  // namespace cudacheck::engine
