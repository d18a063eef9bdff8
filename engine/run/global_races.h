// The race check of global memory. Each word that a launch may write remembers one access, in six
// bytes.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "engine/code/op.h"
#include "engine/run/access_group.h"

namespace cudacheck::engine {

class Block;
class LaunchState;

// The shadow of one kilobyte. stamp: thread of the grid + 1, part, is a write. detail: site, time.
struct RaceChunk {
  static constexpr uint32_t kWords = 256;
  std::array<uint32_t, kWords> stamps;
  std::array<uint16_t, kWords> details;
};

// Chunks matter only during one launch, so every launch uses the same ones again.
class ChunkPool {
 public:
  RaceChunk& operator[](uint32_t index) {
    return slabs_[index / kSlabChunks].Get(kSlabChunks)[index % kSlabChunks];
  }

 private:
  static constexpr uint32_t kSlabChunks = 1 << 16;
  std::array<LazyArray<RaceChunk>, 4096> slabs_;
};

// Workers read and write cells without locks. Two of them meet at a cell only when both read it or
// really race, and the stamp alone tells those cases apart.
class GlobalRaces {
 public:
  explicit GlobalRaces(LaunchState& launch);

  static bool Matters(uint8_t uses) {
    return uses != 0 && uses != UseBit(AccessKind::kRead) && uses != UseBit(AccessKind::kAtomic);
  }

  // Carries out a store's payload too. A load or an atomic has none.
  void OnAccess(Warp& warp, const Op& op, const AccessGroup& group, const Payload* payload);
  void OnRelease(const Block& block);

 private:
  RaceChunk& ChunkOf(MemoryObject& object, uint64_t offset);
  // For a contiguous group within the chunk, if no other thread has been there. Else false.
  template <uint32_t kLaneWords>
  bool StampRun(RaceChunk& chunk, const AccessGroup& group, const Payload* payload,
                uint32_t first_stamp, uint16_t detail);
  // Whether an access takes the place of a write that is ordered before it.
  bool Displaces(const Warp& warp, const AccessInfo& access, uint16_t detail) const;
  // Gives the part to record, or nothing if the earlier access says more.
  std::optional<uint32_t> Meet(Warp& warp, const Op& op, const AccessGroup& group, int lane,
                               const std::byte* stored, uint32_t stamp, uint16_t detail);

  LaunchState& launch_;
  uint32_t time_bits_;
  uint64_t block_period_;         // after so many blocks the stamps repeat
  LazyArray<uint32_t> released_;  // for each block, the time of its last release
  alignas(64) std::atomic<uint32_t> chunks_ = 0;
};

}  // namespace cudacheck::engine
