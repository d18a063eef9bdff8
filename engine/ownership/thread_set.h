// A set of a launch's threads that is at least as large as the one it stands for.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace cudacheck::engine::ownership {

// Both ends belong to it.
struct Interval {
  bool empty() const { return least > most; }
  bool Meets(Interval other) const { return !Within(other).empty(); }
  Interval Within(Interval other) const {
    return {std::max(least, other.least), std::min(most, other.most)};
  }
  // Neither may be empty.
  Interval HullWith(Interval other) const {
    return {std::min(least, other.least), std::max(most, other.most)};
  }
  Interval Times(int64_t factor) const {
    return factor >= 0 ? Interval{least * factor, most * factor}
                       : Interval{most * factor, least * factor};
  }
  Interval operator+(Interval other) const { return {least + other.least, most + other.most}; }
  bool operator==(const Interval&) const = default;

  int64_t least = 0, most = 0;
};

// The divisor is positive.
inline int64_t QuotientBelow(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0);
}
inline int64_t QuotientAbove(int64_t dividend, int64_t divisor) {
  return -QuotientBelow(-dividend, divisor);
}

inline constexpr int kAxes = 3;

// What tells threads apart along one axis: threadIdx, blockIdx, and the place in the grid that
// follows from the two. Guards mostly bound the last.
enum Index : uint8_t { kThread, kBlock, kGlobal, kIndices };

class ThreadSet {
 public:
  using Sizes = std::array<uint32_t, kAxes>;

  // An empty one.
  ThreadSet() = default;
  ThreadSet(Sizes grid, Sizes block);

  bool empty() const { return is_empty_; }
  int64_t BlockSize(int axis) const { return block_[axis]; }
  Interval RangeOf(int axis, Index index) const { return ranges_[axis][index]; }

  ThreadSet Where(int axis, Index index, Interval range) const;
  ThreadSet operator&(const ThreadSet& other) const;
  ThreadSet operator|(const ThreadSet& other) const;
  bool operator==(const ThreadSet&) const = default;

 private:
  // Carries each index's bounds over to the others of its axis.
  ThreadSet Tightened() const;

  std::array<std::array<Interval, kIndices>, kAxes> ranges_{};
  Sizes block_{};
  bool is_empty_ = true;
};

}  // namespace cudacheck::engine::ownership
