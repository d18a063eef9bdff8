// Accesses to a line of global memory that wait in a list, and not in the planes.
//
// The model. A plane keeps one run for a line, and needs a cell for each element as soon as a
// second comes: where two blocks share the line, or a stencil reads it from several sides. Cells
// are slow to fill and to compare. But two sets of bytes tell at a glance that such accesses do not
// meet. So they are listed, until one comes that needs a closer look. Then the line is closed: the
// list goes into the planes, and the line gets no other.
//
// Invariants. The listed accesses are weak, and race neither with each other nor with those of the
// planes. Where they share a byte with one in the planes, they came later. The chunk's lock guards
// all of it.
#pragma once

#include <array>
#include <cstdint>

#include "engine/run/shadow_line.h"

namespace cudacheck::engine {

struct ShadowChunk;

// The part of a warp's access that lies in one line.
struct ListedAccess {
  uint32_t size() const { return 1 << (cell & kFormBits); }
  int LaneAt(uint32_t byte) const { return (int(byte & -size()) - first) / stride; }

  Cell cell;  // of lane 0
  uint64_t bytes;
  const ListedAccess* earlier;
  uint32_t barrier;  // see BlockOrder
  int16_t first;     // where lane 0 would be, from the line's start
  int8_t stride;
  bool stores : 1;
  bool overwrites : 1;  // see LateRecord
};

struct LineList {
  // So many take about the room of the cells that they stand for.
  static constexpr uint32_t kLongest = 12;

  uint64_t read, written;
  const ListedAccess* latest;
  uint32_t length;
};

// Those of one chunk. It lies in an arena, and a list is valid only while its line is open.
class LineLists {
 public:
  static constexpr uint32_t kLines = 32;

  // Null if the line has none.
  const LineList* Find(uint32_t line) const {
    return HasLane(open_, line) ? &lists_[line] : nullptr;
  }
  bool IsClosed(uint32_t line) const { return HasLane(closed_, line); }

  void Add(uint32_t line, ListedAccess access, ShadowArena& arena) {
    LineList& list = lists_[line];
    if (!HasLane(open_, line)) list = {};
    open_ |= 1u << line;
    access.earlier = list.latest;
    list.latest = new (arena.Allocate<ListedAccess>()) ListedAccess(access);
    (access.stores ? list.written : list.read) |= access.bytes;
    ++list.length;
  }
  // `chunk` is the one that these belong to.
  void Close(uint32_t line, ShadowChunk& chunk, const CellFormat& format, ShadowArena& arena);

 private:
  uint32_t open_ = 0, closed_ = 0;  // a bit for each line
  std::array<LineList, kLines> lists_;
};

}  // namespace cudacheck::engine
