// Records the bytes of global memory that a launch touches.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/mutex.h"
#include "engine/run/access_group.h"
#include "operations/footprint.h"

namespace cudacheck::engine {

class FootprintRecorder {
 public:
  FootprintRecorder(Coverage coverage, uint64_t blocks, uint32_t warps_per_block);

  // How many accesses of each of the block's warps are to be recorded. Those to memory that the
  // host can see always are.
  uint64_t QuotaOf(uint64_t block) const {
    const bool is_between = block >= kBlocksAtEachEnd && block - kBlocksAtEachEnd < blocks_between_;
    return is_between ? 0 : quota_;
  }
  // A warp has used up its quota. Thread-safe.
  void NoteGap() { has_gaps_.store(true, std::memory_order_relaxed); }
  // Thread-safe.
  void Record(const AccessGroup& group, UseKind kind);
  // The same for adjacent bytes of an object that is not on the device's heap. Mostly an earlier
  // access has recorded them, or else they are new as a whole.
  void Record(MemoryObject& object, uint64_t offset, uint64_t size, UseKind kind) {
    uint64_t* const words = TouchedOf(object, kind).IfPresent();
    if (words == nullptr || !ByteSet(words).Contains(offset, size))
      Insert(object, offset, size, kind);
  }
  // Appends the uses, and leaves the objects ready for the next launch. False if the launch may
  // have touched other bytes too.
  bool Finish(Footprint& footprint);

 private:
  // A sample is the first accesses of each warp of the blocks at both ends of the grid. That is all
  // of a small launch, and costs a large one nothing.
  static constexpr uint64_t kBlocksAtEachEnd = 32;
  static constexpr uint64_t kSampledAccesses = 8192, kLeastQuota = 8;
  // Where blocks are left out anyway, a scattered access gives only so many lines of 64 bytes.
  static constexpr int kSampledLines = 4;

  // A part of an object's bitmap that has members.
  struct Chunk {
    MemoryObject* object;
    UseKind kind;
    uint64_t index;
  };

  static LazyArray<uint64_t>& TouchedOf(MemoryObject& object, UseKind kind) {
    return object.launch.touched[static_cast<size_t>(kind)];
  }
  static uint64_t* WordsOf(MemoryObject& object, UseKind kind);
  void Insert(MemoryObject& object, uint64_t offset, uint64_t size, UseKind kind);
  void InsertBits(const Chunk& chunk, uint64_t* words, uint64_t word, uint64_t bits);
  void NoteChunk(const Chunk& chunk, uint64_t* words);
  void List(Chunk chunk);

  uint64_t blocks_between_ = 0, quota_ = 0;
  std::atomic<bool> has_gaps_ = false;
  Mutex mutex_;
  std::vector<Chunk> chunks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::engine
