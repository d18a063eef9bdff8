// The exact sizes of the program's malloc blocks, cheap enough to keep at every malloc and free.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/range.h"

namespace cudacheck {

// Lock-free, and it never allocates, so malloc itself can use it. A small block leaves its size
// at its first 16 bytes' slot; a larger one leaves its extent at each 4 KiB or 1 MiB boundary that
// it covers. Blocks of 4 GiB and more are not kept.
class HeapMap {
 public:
  void Add(Address begin, size_t size) {
    if (size < kPageStep) {
      if (Leaf* leaf = MakeLeaf(begin))
        leaf->SmallSlot(begin).store(size + 1, std::memory_order_relaxed);
    } else if (size <= UINT32_MAX) {
      MarkLarge({begin, size}, true);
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

 private:
  static constexpr uint64_t kSmallStep = 16, kPageStep = 1 << 12, kHugeStep = 1 << 20;
  static constexpr uint64_t kLeafSpan = 1 << 28, kAddressSpace = uint64_t{1} << 47;

  struct Leaf {
    std::array<std::atomic<uint16_t>, kLeafSpan / kSmallStep> small;
    // The distances back to the block's start and on to its end, in one word so as not to tear.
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
    return address < kAddressSpace
               ? __atomic_load_n(&leaves_[address / kLeafSpan], __ATOMIC_ACQUIRE)
               : nullptr;
  }
  Leaf* MakeLeaf(Address address) {
    Leaf* leaf = FindLeaf(address);
    return leaf != nullptr ? leaf : MapLeaf(address);
  }
  Leaf* MapLeaf(Address address);
  void MarkLarge(Range block, bool present);
  std::optional<size_t> RemoveLarge(Address begin);
  std::optional<Range> FindLarge(Address address) const;

  // Plain pointers, used atomically: so many atomics would exhaust a compiler's constant
  // evaluation.
  std::array<Leaf*, kAddressSpace / kLeafSpan> leaves_{};
};

}  // namespace cudacheck
