#include "engine/ownership/thread_set.h"

namespace cudacheck::engine::ownership {

ThreadSet::ThreadSet(Sizes grid, Sizes block) : block_(block), is_empty_(false) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const int64_t threads = block[axis], blocks = grid[axis];
    ranges_[axis] = {{{0, threads - 1}, {0, blocks - 1}, {0, threads * blocks - 1}}};
  }
}

ThreadSet ThreadSet::Tightened() const {
  ThreadSet tight = *this;
  for (int axis = 0; axis < kAxes; ++axis) {
    auto& [thread, block, global] = tight.ranges_[axis];
    if (thread.empty() || block.empty() || global.empty()) return {};
    const int64_t size = block_[axis];
    block = block.Within({global.least / size, global.most / size});
    global = global.Within(block.Times(size) + thread);
    if (block.empty() || global.empty()) return {};
  }
  return tight;
}

ThreadSet ThreadSet::Where(int axis, Index index, Interval range) const {
  if (empty()) return {};
  ThreadSet part = *this;
  part.ranges_[axis][index] = ranges_[axis][index].Within(range);
  return part.Tightened();
}

ThreadSet ThreadSet::operator&(const ThreadSet& other) const {
  if (empty() || other.empty()) return {};
  if (*this == other) return other;
  ThreadSet both = *this;
  for (int axis = 0; axis < kAxes; ++axis) {
    for (const Index index : {kThread, kBlock, kGlobal})
      both.ranges_[axis][index] = RangeOf(axis, index).Within(other.RangeOf(axis, index));
  }
  return both.Tightened();
}

ThreadSet ThreadSet::operator|(const ThreadSet& other) const {
  if (empty() || other.empty()) return empty() ? other : *this;
  ThreadSet either = *this;
  for (int axis = 0; axis < kAxes; ++axis) {
    for (const Index index : {kThread, kBlock, kGlobal})
      either.ranges_[axis][index] = RangeOf(axis, index).HullWith(other.RangeOf(axis, index));
  }
  return either;
}

}  // namespace cudacheck::engine::ownership
