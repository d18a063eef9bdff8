// Records the bytes of global memory that a launch touches.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/mutex.h"
#include "engine/run/access_group.h"
#include "operations/footprint.h"

namespace cudacheck::engine {

class FootprintRecorder {
 public:
  FootprintRecorder(Coverage coverage, uint64_t blocks);

  // Whether the block's next access is to be recorded, even if the host cannot see the object.
  bool Takes(uint64_t block) {
    if (coverage_ != Coverage::kSample) return coverage_ == Coverage::kEverything;
    const uint64_t place = block < kBlocksAtEachEnd ? block : block - blocks_between_;
    return (place >= kBlocksAtEachEnd || place == block) && place < quotas_.size() &&
           quotas_[place] != 0 && --quotas_[place] != 0;
  }
  // Thread-safe.
  void Record(const AccessGroup& group, UseKind kind);
  // Appends the uses, and leaves the objects ready for the next launch. False if the launch may
  // have touched other bytes too.
  bool Finish(Footprint& footprint);

 private:
  // A sample is the first accesses of the blocks at both ends of the grid, in equal shares. That is
  // all of a small launch, and costs a large one nothing.
  static constexpr uint64_t kBlocksAtEachEnd = 32;
  static constexpr uint32_t kSampledAccesses = 8192;  // each by a warp

  // A part of an object's bitmap that has members.
  struct Chunk {
    MemoryObject* object;
    UseKind kind;
    uint64_t index;
  };

  void NoteChunk(const Chunk& chunk, uint64_t* words);

  const Coverage coverage_;
  const uint64_t blocks_between_;
  std::vector<uint32_t> quotas_;  // only the worker that has the block changes its own
  Mutex mutex_;
  std::vector<Chunk> chunks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::engine
