#include "preload/heap_map.h"

namespace cudacheck {

HeapMap::Leaf* HeapMap::MapLeaf(Address address) {
  if (address >= kUserAddressLimit) return nullptr;
  void* mapped = MapApart(sizeof(Leaf));
  if (mapped == nullptr) {
    has_missed_blocks_ = true;
    return nullptr;
  }
  const int programs_errno = errno;
  madvise(mapped, sizeof(Leaf), MADV_NOHUGEPAGE);
  errno = programs_errno;
  Leaf* winner = nullptr;
  if (std::atomic_ref(leaves_[address / kLeafSpan])
          .compare_exchange_strong(winner, static_cast<Leaf*>(mapped))) {
    return static_cast<Leaf*>(mapped);
  }
  Unmap({AddressOf(mapped), sizeof(Leaf)});
  return winner;
}

void HeapMap::MarkLarge(Range block) {
  const uint64_t step = StepFor(block);
  for (Address at = RoundUp(block.begin, step); at < block.end(); at += step) {
    Leaf* leaf = MakeLeaf(at);
    // Out of memory: leave the rest unmarked. Remove finds a block by its first mark, so marks
    // behind a missing one would stay for good.
    if (leaf == nullptr) return;
    leaf->LargeSlot(at, step).store((at - block.begin) << 32 | (block.end() - at),
                                    std::memory_order_relaxed);
  }
}

std::optional<size_t> HeapMap::RemoveLarge(Address begin) {
  const std::optional<Range> block = FindLarge(begin);
  if (!block || block->begin != begin) return std::nullopt;
  const uint64_t step = StepFor(*block);
  for (Address at = RoundUp(begin, step); at < block->end(); at += step) {
    if (Leaf* leaf = FindLeaf(at)) leaf->LargeSlot(at, step).store(0, std::memory_order_relaxed);
  }
  return block->size;
}

std::optional<Range> HeapMap::FindLarge(Address address) const {
  for (const uint64_t step : {kPageStep, kHugeStep}) {
    // A block is at least a step long, so it covers the boundary before the byte or the one after.
    for (const Address at : {address / step * step, address / step * step + step}) {
      Leaf* leaf = FindLeaf(at);
      const uint64_t mark =
          leaf == nullptr ? 0 : leaf->LargeSlot(at, step).load(std::memory_order_relaxed);
      const Range block{at - (mark >> 32), (mark >> 32) + (mark & UINT32_MAX)};
      if (block.Contains(address)) return block;
    }
  }
  return std::nullopt;
}

std::optional<Range> HeapMap::Find(Address address) const {
  if (const std::optional<Range> block = FindLarge(address)) return block;
  if (FindLeaf(address) == nullptr) return std::nullopt;
  for (Address at = address / kSmallStep * kSmallStep; address - at < kPageStep && at != 0;
       at -= kSmallStep) {
    Leaf* leaf = FindLeaf(at);
    const uint16_t mark = leaf == nullptr ? 0 : leaf->SmallSlot(at).load(std::memory_order_relaxed);
    if (mark == 0) continue;
    const Range block{at, mark - 1U};
    return address <= block.end() ? std::optional(block) : std::nullopt;
  }
  return FindLarge(address - 1);
}

}  // namespace cudacheck
