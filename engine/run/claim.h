// Chunks of global memory that only one block has accessed, and the list that stands for their
// shadow.
//
// The model. Lanes that lie a fixed stride apart, as in an array of structs or on a table's
// diagonal, would need a cell each. But one entry describes them all, and two entries tell at a
// glance whether they meet. So a block claims the chunks that nobody has touched, and lists its
// accesses there for as long as none can race with another. Whoever needs such a chunk's shadow,
// the block itself included, takes the chunk from the claim and fills it from the list.
//
// Invariants. The listed accesses have no race among them. An access is listed, and its store
// carried out, under the claim's lock. No other lock is taken under it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "engine/run/shadow_line.h"
#include "engine/run/spin_lock.h"

namespace cudacheck::engine {

// A weak access of one warp. Positions count from the start of the object's first chunk.
struct StridedAccess {
  int64_t PositionOf(int lane) const { return first + int64_t{stride} * lane; }
  uint32_t bytes() const { return 1 << (cell & kFormBits); }
  uint32_t warp() const { return (cell >> kThreadShift) / kLanes; }
  Range hull() const {
    const int64_t a = PositionOf(FirstLane(lanes)), b = PositionOf(std::bit_width(lanes) - 1);
    return {Address(std::min(a, b)), uint64_t(std::abs(a - b)) + bytes()};
  }

  Cell cell;      // of lane 0
  int64_t first;  // where lane 0 would be
  int32_t stride;
  LaneMask lanes;
  uint32_t barrier;     // see BlockOrder
  LaneMask overwrites;  // where a store that is no read-modify-write has changed the value
  bool stores;
};

struct ShadowChunk;

// It lies in an arena.
class Claim {
 public:
  // Under the lock.
  void List(const StridedAccess& access, ShadowArena& arena) {
    if (last_ == nullptr || last_->size == last_->room) AddPage(access, arena);
    Page& page = *last_;
    page.entries[page.size++] = access;
    page.least = std::min(page.least, access.first);
    page.most = std::max(page.most, access.first + access.bytes());
    page.has_one_stride &= access.stride == page.entries[0].stride;
    ++listed;
  }
  // Under the lock. `chunk` is empty.
  void HandOver(uint64_t number, ShadowChunk& chunk, const CellFormat& format, ShadowArena& arena);

  SpinLock lock;
  uint32_t listed = 0;
  uint64_t begin = 0, end = 0;  // chunks that it is sure to have still

 private:
  // With its bounds, a hand-over can skip most of a long list.
  struct Page {
    bool MayReach(Range positions) const;

    Page* next = nullptr;
    StridedAccess* entries;
    uint32_t room, size = 0;
    int64_t least, most;  // the bytes that lane 0 would have
    bool has_one_stride = true;
  };

  void AddPage(const StridedAccess& first, ShadowArena& arena);

  Page *first_ = nullptr, *last_ = nullptr;
};

// What a block keeps beside its claim on an object.
struct OwnClaim {
  struct Recent {
    StridedAccess access;
    Range hull;
  };

  // All the recent accesses of one warp.
  struct WarpShare {
    Range hull;
    // Where they lie for lane 0, if they have one stride. While that spans no more than the
    // stride, each lane has kept to itself.
    int64_t least = 0, most = 0;
    int32_t stride = 0;
    size_t first = 0;  // in `recent`
  };

  const MemoryObject* object = nullptr;
  Claim* claim = nullptr;
  // The accesses since the last barrier. Those from `turn` on are of `warp`, and `others` is the
  // hull of the other warps'.
  std::vector<Recent> recent;
  size_t turn = 0;
  Range others;
  uint32_t warp = 0;
  uint32_t warps = 0;  // a bit for each that has a share
  std::array<WarpShare, kMostWarps> shares;
};

}  // namespace cudacheck::engine
