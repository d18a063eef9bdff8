// The exact sizes of the program's malloc blocks, cheap enough to keep at every malloc and free.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/address_space.h"

namespace cudacheck {

// A shadow of the address space. It is lock-free and never calls malloc, so malloc itself can use
// it.
//  - A block under 4 KiB has its size plus one in the slot of its first 16 bytes; 0 means no block.
//  - A larger block has its extent in the slot of each 4 KiB boundary that it covers, or of each
//    1 MiB boundary if it is that long. Blocks of 4 GiB and more are not kept.
class HeapMap {
 public:
  void Add(Address begin, size_t size) {
    if (size < kPageStep) {
      if (Leaf* leaf = MakeLeaf(begin))
        leaf->SmallSlot(begin).store(size + 1, std::memory_order_relaxed);
    } else if (size <= UINT32_MAX) {
      MarkLarge({begin, size});
    }
  }

  // Gives the size of the block that started there, if one did.
  std::optional<size_t> Remove(Address begin) {
    Leaf* leaf = FindLeaf(begin);
    const uint16_t mark = leaf == nullptr || begin % kSmallStep != 0
                              ? 0
                              : leaf->SmallSlot(begin).load(std::memory_order_relaxed);
    if (mark == 0) return RemoveLarge(begin);
    leaf->SmallSlot(begin).store(0, std::memory_order_relaxed);
    return mark - 1;
  }

  // The block that holds the byte, or that it is just past.
  std::optional<Range> Find(Address address) const;
  // Whether there was no memory to mark some block.
  bool has_missed_blocks() const { return has_missed_blocks_; }

 private:
  static constexpr uint64_t kSmallStep = 16, kPageStep = 1 << 12, kHugeStep = 1 << 20;
  static constexpr uint64_t kLeafSpan = 1 << 27;
  static_assert(alignof(std::max_align_t) % kSmallStep == 0, "malloc's blocks start at a slot");

  struct Leaf {
    std::array<std::atomic<uint16_t>, kLeafSpan / kSmallStep> small;
    // A slot holds the distance back to the block's start in its upper half, and the distance on to
    // its end in the lower. They share a word so that a reader never sees one without the other.
    std::array<std::atomic<uint64_t>, kLeafSpan / kPageStep> pages;
    std::array<std::atomic<uint64_t>, kLeafSpan / kHugeStep> huge;

    std::atomic<uint16_t>& SmallSlot(Address address) {
      return small[address % kLeafSpan / kSmallStep];
    }
    std::atomic<uint64_t>& LargeSlot(Address address, uint64_t step) {
      return step == kPageStep ? pages[address % kLeafSpan / step]
                               : huge[address % kLeafSpan / step];
    }
  };

  Leaf* FindLeaf(Address address) const {
    return address < kUserAddressLimit
               ? __atomic_load_n(&leaves_[address / kLeafSpan], __ATOMIC_ACQUIRE)
               : nullptr;
  }
  Leaf* MakeLeaf(Address address) {
    Leaf* leaf = FindLeaf(address);
    return leaf != nullptr ? leaf : MapLeaf(address);
  }
  Leaf* MapLeaf(Address address);
  void MarkLarge(Range block);
  static uint64_t StepFor(Range block) { return block.size < kHugeStep ? kPageStep : kHugeStep; }
  std::optional<size_t> RemoveLarge(Address begin);
  std::optional<Range> FindLarge(Address address) const;

  // Accessed atomically. They are plain pointers because the constant initialisation of so many
  // std::atomics exceeds the compilers' limits.
  std::array<Leaf*, kUserAddressLimit / kLeafSpan> leaves_{};
  std::atomic<bool> has_missed_blocks_ = false;
};

}  // namespace cudacheck
