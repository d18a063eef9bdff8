// A vector clock with an epoch for each warp of a grid.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "engine/code/lanes.h"

namespace cudacheck::engine {

// It is an immutable tree over the blocks' numbers. Clocks that descend from each other share their
// nodes, so handing a lock from block to block costs one path of the tree, not the size of the
// grid. Copies may be used by different threads.
class VectorClock {
 public:
  using Epochs = std::array<uint32_t, kMostWarps>;

  VectorClock() = default;
  // Zero but for one block. Clocks that are joined must be of the same number of blocks.
  VectorClock(uint64_t blocks, uint64_t block, const Epochs& epochs);

  bool empty() const { return root_ == nullptr; }
  uint32_t EpochOf(uint64_t block, uint32_t warp) const;
  // Takes the later epoch for each warp. Gives the number of nodes that it had to compare.
  uint64_t Join(const VectorClock& other) {
    return other.root_ != nullptr && other.root_ != root_ ? JoinTree(other.root_) : 0;
  }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  uint64_t JoinTree(const Tree& other);
  // Gives `a` or `b` if that will do, and else `fresh` with a new node in it.
  static const Tree& Joined(const Tree& a, const Tree& b, Tree& fresh, uint64_t& compared);

  Tree root_;
};

}  // namespace cudacheck::engine
