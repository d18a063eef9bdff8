// The race check of global memory. race_rules.h has the model.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "engine/checks/race_rules.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {

// An object that the kernel only reads, or only changes with atomics, needs no shadow.
inline bool MayRaceInGlobal(const LaunchState& launch, const AccessGroup& group) {
  if (group.space != Space::kGlobal || !launch.settings.detect_races) return false;
  const uint8_t uses = launch.UsesOf(*group.object);
  return uses != 0 && uses != UseBit(AccessKind::kRead) && uses != UseBit(AccessKind::kAtomic);
}

// Whether an access evicts a write that happens before it. A word has only one cell, so the access
// that is more likely to race with a third one keeps it.
bool EvictsWrite(const Warp& warp, const AccessInfo& access, uint16_t detail);

// Compares an access with another thread's cell, and reports a race. Gives the coverage that the
// access records in the cell, or nothing if the cell should stay as it is.
std::optional<uint32_t> CheckCell(const LaneAccess& access, uint32_t stamp, uint16_t detail);

// For a word that the launch has touched before.
inline uint32_t CoverageOfRepeat(const LaneAccess& access) {
  return CoverageOf(access.group.offsets[access.lane], access.group.bytes) |
         (access.StoresSameValue() ? kSilentStore : 0);
}

// kBytes is the size of each lane's access, or 0 if only the group knows it.
template <uint32_t kBytes>
class GlobalRaceObserver {
 public:
  GlobalRaceObserver(Warp& warp, const Op& op, const AccessGroup& group)
      : warp_(warp), op_(op), group_(group), shadow_(warp.launch->global_shadow) {
    const uint64_t block = warp.block->index(), period = shadow_.block_period;
    const uint32_t thread =
        (block < period ? block : block % period) * warp.launch->threads_per_block + warp.Thread(0);
    const bool writes = op.info->access.kind != AccessKind::kRead;
    first_stamp_ = (thread + 1) << Chunk::kThreadShift | (writes ? Chunk::kWriteBit : 0);
    detail_ = warp.launch->code.global_sites.NumberOf(op) << shadow_.epoch_bits |
              warp.block->global_clock.UseEpoch(LowBits(shadow_.epoch_bits));
    MoveTo(group.offsets[FirstLane(group.lanes)]);
  }

  // Takes a contiguous access within one chunk, if no other thread has touched its words.
  bool BeforeRow(const std::byte* values) {
    if (kBytes < 4 || !group_.contiguous || !InChunk(group_.offsets.back())) return false;
    const uint32_t* const stamps = &chunk_->stamps[WordOf(0)];
    uint32_t foreign = 0, all = 0;
    for (uint32_t i = 0; i < kRowWords; ++i) {
      foreign |= -uint32_t(stamps[i] != 0) & (stamps[i] ^ (first_stamp_ + kOwners[i]));
      all |= stamps[i];
    }
    if (foreign >> Chunk::kThreadShift != 0) return false;
    // Only atomics make it hard to say whether the threads' own writes should keep their cells.
    keeps_row_ = values == nullptr && (all & Chunk::kWriteBit) != 0;
    if (keeps_row_)
      return (warp_.launch->UsesOf(*group_.object) & UseBit(AccessKind::kAtomic)) == 0;

    const uint32_t first = first_stamp_ | kWholeWord << Chunk::kCoverageShift;
    for (uint32_t i = 0; i < kRowWords; ++i) row_[i] = first + kOwners[i];
    if (values == nullptr || all == 0) return true;
    const auto* before = reinterpret_cast<const uint32_t*>(group_.At(0));
    const auto* after = reinterpret_cast<const uint32_t*>(values);
    for (uint32_t i = 0; i < kRowWords; ++i) {
      const uint32_t silent = -uint32_t(stamps[i] != 0) & -uint32_t(before[i] == after[i]);
      row_[i] |= silent & kSilentStore << Chunk::kCoverageShift;
    }
    return true;
  }

  void AfterRow() {
    if (keeps_row_) return;
    uint32_t* const stamps = &chunk_->stamps[WordOf(0)];
    std::fill_n(&chunk_->details[WordOf(0)], kRowWords, detail_);
    std::atomic_thread_fence(std::memory_order_release);
#pragma GCC unroll 8
    for (uint32_t i = 0; i < kRowWords; ++i) stamps[i] = row_[i];
  }

  void BeforeLane(int lane, const std::byte* stored) {
    if (!InChunk(group_.offsets[lane])) MoveTo(group_.offsets[lane]);
    for (uint32_t i = 0, word = WordOf(lane); i < LaneWords(); ++i, ++word) {
      const uint32_t stamp = chunk_->stamps[word];
      std::atomic_thread_fence(std::memory_order_acquire);
      if (stamp == 0) {
        coverages_[i] = CoverageOf(group_.offsets[lane], SizeOf<kBytes>(group_));
      } else if ((stamp ^ StampOf(lane)) >> Chunk::kThreadShift != 0) {
        coverages_[i] = CheckCell({warp_, op_, group_, lane, stored}, stamp, chunk_->details[word]);
      } else if ((stamp & Chunk::kWriteBit) == 0 ||
                 EvictsWrite(warp_, op_.info->access, chunk_->details[word])) {
        coverages_[i] = CoverageOfRepeat({warp_, op_, group_, lane, stored});
      } else {
        coverages_[i].reset();
      }
    }
  }

  void AfterLane(int lane) {
    for (uint32_t i = 0, word = WordOf(lane); i < LaneWords(); ++i, ++word) {
      if (!coverages_[i]) continue;
      chunk_->details[word] = detail_;
      std::atomic_thread_fence(std::memory_order_release);
      chunk_->stamps[word] = StampOf(lane) | *coverages_[i] << Chunk::kCoverageShift;
    }
  }

 private:
  using Chunk = ShadowChunk;
  static constexpr uint32_t kRowWords = kLanes * std::max(kBytes / 4, 1u);
  // For each word of a row, what its lane adds to the first lane's stamp.
  static constexpr auto kOwners = [] {
    std::array<uint32_t, kRowWords> owners{};
    for (uint32_t i = 0; i < kRowWords; ++i)
      owners[i] = i * kLanes / kRowWords << Chunk::kThreadShift;
    return owners;
  }();

  uint32_t LaneWords() const { return (SizeOf<kBytes>(group_) + 3) / 4; }
  uint32_t WordOf(int lane) const { return group_.offsets[lane] / 4 % Chunk::kWords; }
  uint32_t StampOf(int lane) const { return first_stamp_ + (lane << Chunk::kThreadShift); }
  bool InChunk(uint64_t offset) const { return offset / Chunk::kBytes == chunk_number_; }
  void MoveTo(uint64_t offset) {
    chunk_number_ = offset / Chunk::kBytes;
    chunk_ = &shadow_.ChunkOf(*group_.object, offset);
  }

  Warp& warp_;
  const Op& op_;
  const AccessGroup& group_;
  GlobalShadow& shadow_;
  uint32_t first_stamp_;
  uint16_t detail_;
  uint64_t chunk_number_;
  Chunk* chunk_;
  // What is to be recorded once the bytes are in memory.
  bool keeps_row_ = false;
  std::array<uint32_t, kRowWords> row_;
  std::array<std::optional<uint32_t>, (kBytes != 0 ? kBytes + 3 : kMostAccessBytes) / 4> coverages_;
};

}  // namespace cudacheck::engine
