// The race check of a block's shared memory. race_rules.h has the model.
#pragma once

#include "engine/checks/race_rules.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {

inline uint32_t EpochOf(uint32_t stamp) { return stamp >> SharedShadow::kThreadBits; }
inline uint32_t ThreadOf(uint32_t stamp) { return stamp & LowBits(SharedShadow::kThreadBits); }
inline uint32_t CoverageIn(uint16_t detail) { return detail & LowBits(kCoverageBits); }

// The stamp of lane 0 for an access that is made now.
inline uint32_t FirstStampOf(Warp& warp) {
  const uint32_t epoch = warp.block->shared_shadow.clock.UseEpoch(SharedShadow::kLastEpoch);
  return epoch << SharedShadow::kThreadBits | warp.Thread(0);
}

// Whether another thread has made the earlier stamp since the last barrier.
[[gnu::always_inline]] inline bool IsForeign(uint32_t earlier, uint32_t stamp, uint32_t barrier) {
  const bool recent = EpochOf(earlier) >= barrier, other = ThreadOf(earlier ^ stamp) != 0;
  return recent & other;  // without a branch, so that it becomes vector code
}

// The quick test before CheckSharedCell. It takes the coverage in without a branch on the stamp,
// which would be unpredictable where threads own single bytes of a word.
[[gnu::always_inline]] inline bool MayConflict(uint32_t earlier, uint16_t detail, uint32_t stamp,
                                               uint32_t coverage, uint32_t barrier) {
  const bool foreign = IsForeign(earlier, stamp, barrier);
  return foreign & (coverage == kWholeWord || CoveragesOverlap(CoverageIn(detail), coverage));
}

// Whether none of the cells of 32 words in a row is foreign to the word's lane.
inline bool NoneForeign(const uint32_t* stamps, uint32_t first_stamp, const RaceClock& clock) {
  const int32_t barrier = clock.barrier();
  uint32_t foreign = 0;
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    const uint32_t recent = -uint32_t(int32_t(EpochOf(stamps[lane])) >= barrier);
    foreign |= recent & (stamps[lane] ^ (first_stamp + lane));
  }
  return ThreadOf(foreign) == 0;
}

inline void StampRow(uint32_t* stamps, uint32_t first_stamp) {
  for (uint32_t lane = 0; lane < kLanes; ++lane) stamps[lane] = first_stamp + lane;
}

// Reports a race, unless the cell's access happens before this one.
void CheckSharedCell(const LaneAccess& access, uint32_t stamp, uint16_t detail);
void ObserveSharedRead(Warp& warp, const Op& op, const AccessGroup& group);
// Moves the listed reads into their cells.
void RecordListedReads(SharedShadow& shadow);

// For a store or an atomic. kBytes is the size of each lane's access, or 0 if only the group knows
// it. No other worker sees the cells, so they are changed at once and nothing is left for
// afterwards.
template <uint32_t kBytes>
class SharedWriteObserver {
 public:
  SharedWriteObserver(Warp& warp, const Op& op, const AccessGroup& group)
      : warp_(warp), op_(op), group_(group), shadow_(warp.block->shared_shadow) {
    if (shadow_.listed != 0) RecordListedReads(shadow_);
    shadow_.last_writes[warp.block->shared.SlotOf(*group.object)] = EpochOf(first_stamp_);
  }

  // Takes a contiguous store of words that no other thread has touched since the barrier.
  bool BeforeRow(const std::byte* values) {
    if (kBytes != 4 || !group_.contiguous || values == nullptr) return false;
    const uint32_t word = (base_ + group_.offsets[0]) / 4;
    if (!NoneForeign(&stamps_[word], first_stamp_, shadow_.clock) ||
        !NoneForeign(&read_stamps_[word], first_stamp_, shadow_.clock)) {
      return false;
    }
    const auto* before = reinterpret_cast<const uint32_t*>(group_.At(0));
    const auto* after = reinterpret_cast<const uint32_t*>(values);
    const uint32_t* const stamps = &stamps_[word];
    uint16_t* const details = &details_[word];
#pragma GCC ivdep
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      const bool rewritten = int32_t(EpochOf(stamps[lane])) >= int32_t(silent_since_);
      const uint32_t silent = -uint32_t(rewritten) & -uint32_t(before[lane] == after[lane]);
      details[lane] = site_ | kWholeWord | (silent & kSilentStore);
    }
    StampRow(&stamps_[word], first_stamp_);
    return true;
  }

  void BeforeLane(int lane, const std::byte* stored) {
    const uint32_t bytes = SizeOf<kBytes>(group_), offset = base_ + group_.offsets[lane];
    const uint32_t stamp = first_stamp_ + lane, coverage = CoverageOf(offset, bytes);
    const bool is_atomic = stored == nullptr;
    const bool unchanged = !is_atomic && SameElement(group_.At(lane), stored, bytes);
    for (uint32_t i = 0; i < (bytes + 3) / 4; ++i) {
      const uint32_t word = offset / 4 + i, earlier = stamps_[word], detail = details_[word];
      const bool same_atomic = is_atomic && detail - CoverageIn(detail) == site_;
      const bool conflicts =
          !same_atomic && MayConflict(earlier, detail, stamp, coverage, barrier_);
      if (conflicts) [[unlikely]] {
        CheckSharedCell({warp_, op_, group_, lane, stored}, earlier, detail);
      }
      if (MayConflict(read_stamps_[word], read_details_[word], stamp, coverage, barrier_))
          [[unlikely]] {
        CheckSharedCell({warp_, op_, group_, lane, stored}, read_stamps_[word],
                        read_details_[word]);
      }
      if (is_atomic && !same_atomic && EpochOf(earlier) >= barrier_ &&
          IsPlainStore(warp_.launch->code.shared_sites.AccessOf(detail >> kCoverageBits))) {
        continue;
      }
      const bool rewritten = conflicts | (EpochOf(earlier) >= silent_since_);
      stamps_[word] = stamp;
      details_[word] = site_ | coverage | (unchanged & rewritten) * kSilentStore;
    }
  }

  void AfterRow() {}
  void AfterLane(int) {}

 private:
  Warp& warp_;
  const Op& op_;
  const AccessGroup& group_;
  SharedShadow& shadow_;
  uint32_t* const stamps_ = shadow_.writes.stamps.data();
  uint16_t* const details_ = shadow_.writes.details.data();
  const uint32_t* const read_stamps_ = shadow_.reads.stamps.data();
  const uint16_t* const read_details_ = shadow_.reads.details.data();
  const uint32_t base_ = warp_.block->shared.OffsetOf(*group_.object);
  const uint32_t barrier_ = shadow_.clock.barrier(), first_stamp_ = FirstStampOf(warp_);
  const uint16_t site_ = warp_.launch->code.shared_sites.NumberOf(op_) << kCoverageBits;
  // A store can be silent only over a write from this epoch on. A computation in place may rightly
  // leave a value as it was. A tile that is filled anew with the same values owes that to the test
  // data, and still needs its barriers.
  const uint32_t silent_since_ =
      op_.info->access.in_place ? shadow_.first_epoch : SharedShadow::kLastEpoch + 1;
};

}  // namespace cudacheck::engine
