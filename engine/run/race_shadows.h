// The shadow cells of the race check, which checks/race_rules.h describes. A cell has 48 bits, and
// is kept as a stamp and a detail in separate arrays, so that vector code can test 32 stamps at
// once.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "engine/run/access_group.h"
#include "engine/run/race_clock.h"

namespace cudacheck::engine {

// The cells of one kilobyte of global memory, one for each word. From the highest bits down:
//   stamp:  the thread's number in the grid plus 1, the coverage, whether it wrote. 0 is no access.
//   detail: the site, the epoch.
struct ShadowChunk {
  static constexpr uint32_t kWords = 256, kBytes = 4 * kWords;
  static constexpr uint32_t kWriteBit = 1, kCoverageShift = 1, kThreadShift = 5, kDetailBits = 16;

  std::array<uint32_t, kWords> stamps;
  std::array<uint16_t, kWords> details;
};

// Chunks matter only during one launch, so every launch uses the same ones again.
class ChunkPool {
 public:
  static constexpr uint32_t kIndexBits = 28;

  ShadowChunk& operator[](uint32_t index) {
    return slabs_[index / kSlabChunks].Get(kSlabChunks)[index % kSlabChunks];
  }

 private:
  static constexpr uint32_t kSlabChunks = 1 << 16;
  std::array<LazyArray<ShadowChunk>, (1 << kIndexBits) / kSlabChunks> slabs_;
};

// Of one launch. Thread-safe.
struct GlobalShadow {
  // An object keeps, for each of its kilobytes, a chunk's index and the launch that it is valid
  // for.
  ShadowChunk& ChunkOf(MemoryObject& object, uint64_t offset) {
    const std::atomic_ref entry(object.launch.shadow_chunks.Get(
        object.range.size / ShadowChunk::kBytes + 1)[offset / ShadowChunk::kBytes]);
    uint64_t seen = entry.load(std::memory_order_acquire);
    if (seen >> ChunkPool::kIndexBits != launch_serial) {
      const uint32_t index = used_chunks++;
      pool[index].stamps = {};
      const uint64_t fresh = launch_serial << ChunkPool::kIndexBits | index;
      if (entry.compare_exchange_strong(seen, fresh)) seen = fresh;
    }
    return pool[seen & LowBits(ChunkPool::kIndexBits)];
  }

  ChunkPool& pool;
  uint64_t launch_serial;             // a parked launch may get a new one
  const uint32_t epoch_bits;          // what the kernel's sites leave of a detail
  const uint64_t block_period;        // after so many blocks the threads' numbers repeat
  LazyArray<uint32_t> last_releases;  // an epoch for each block of a period
  alignas(64) std::atomic<uint32_t> used_chunks = 0;
};

// Of one block's shared memory. Each word has a cell for a write and one for a read.
//   stamp:  the epoch, the thread.
//   detail: the site, the coverage.
struct SharedShadow {
  static constexpr uint32_t kThreadBits = 10, kLastEpoch = LowBits(32 - kThreadBits);

  struct Cells {
    std::vector<uint32_t> stamps;
    std::vector<uint16_t> details;
  };
  // Between two barriers most variables are only read. So reads are merely listed, and reach their
  // cells only if a write follows before the next barrier.
  struct ListedRead {
    Row<uint32_t> offsets;  // unless `halves` is kScattered, only the first of each half is set
    LaneMask lanes;
    uint32_t stamp;  // of lane 0
    uint16_t site;
    uint8_t bytes;
    Halves halves;
    bool is_row, read_modify_write;
  };

  void Reserve(uint32_t variables, uint32_t bytes) {
    if (last_writes.size() < variables) last_writes.resize(variables);
    if (writes.stamps.size() >= bytes / 4) return;
    for (Cells* cells : {&writes, &reads}) {
      cells->stamps.resize(bytes / 4);
      cells->details.resize(bytes / 4);
    }
  }
  // The epochs go on from block to block, which makes all cells old without touching them.
  void StartBlock() {
    if (clock.epoch() > kLastEpoch / 2) {
      clock.Reset();
      for (auto* epochs : {&writes.stamps, &reads.stamps, &last_writes})
        std::ranges::fill(*epochs, 0);
    }
    OnBarrier();
    first_epoch = clock.barrier();
  }
  void OnBarrier() {
    clock.OnBarrier();
    listed = 0;
  }

  RaceClock clock;
  Cells writes, reads;
  std::vector<uint32_t> last_writes;  // an epoch for each variable
  std::vector<ListedRead> list;
  uint32_t listed = 0;
  uint32_t first_epoch = 0;  // of this block
};

}  // namespace cudacheck::engine
