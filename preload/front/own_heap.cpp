#include "preload/front/own_heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/address_space.h"
#include "preload/x86_64/abi.h"

namespace cudacheck::front {
namespace {

constexpr uint64_t kUnit = 16, kClassSpan = uint64_t{1} << OwnHeap::kClassSpanBits;
// Up to this size the classes are one unit apart. From there on, four classes double the size.
constexpr size_t kLargestEvenSize = 128, kEvenClasses = kLargestEvenSize / kUnit;
// A free block of this size or more gives back all but the page with its link.
constexpr size_t kLargeSize = 1 << 20;

uint32_t LinkTo(Address block) { return block % kClassSpan / kUnit + 1; }
std::atomic_ref<uint32_t> LinkIn(Address block) {
  return std::atomic_ref(*static_cast<uint32_t*>(PointerTo(block)));
}
uint64_t NextTop(uint64_t top, uint32_t link) { return ((top >> 32) + 1) << 32 | link; }

Range BehindFirstPage(const void* block, size_t size) {
  return {AddressOf(block) + kHardwarePageSize, size - kHardwarePageSize};
}

}  // namespace

size_t OwnHeap::ClassFor(size_t size) {
  if (size <= kLargestEvenSize) return (std::max<size_t>(size, 1) - 1) / kUnit;
  const int doublings = std::bit_width((size - 1) / kLargestEvenSize) - 1;
  return kEvenClasses + 4 * doublings + ((size - 1) >> doublings) / (kLargestEvenSize / 4) - 4;
}

size_t OwnHeap::BlockSize(size_t size_class) {
  if (size_class < kEvenClasses) return (size_class + 1) * kUnit;
  const size_t steps = size_class - kEvenClasses;
  return (5 + steps % 4) * (kLargestEvenSize / 4) << steps / 4;
}

void* OwnHeap::Pop(size_t size_class) {
  std::atomic<uint64_t>& top = classes_[size_class].top;
  for (uint64_t seen = top.load(std::memory_order_acquire); static_cast<uint32_t>(seen) != 0;) {
    const Address block = StartOf(size_class) + (static_cast<uint32_t>(seen) - 1) * kUnit;
    // If another thread has taken the block meanwhile, the link is garbage and the exchange fails.
    const uint32_t link = LinkIn(block).load(std::memory_order_relaxed);
    if (top.compare_exchange_weak(seen, NextTop(seen, link))) return PointerTo(block);
  }
  return nullptr;
}

void OwnHeap::Push(size_t size_class, Address first, Address last) {
  std::atomic<uint64_t>& top = classes_[size_class].top;
  uint64_t seen = top.load(std::memory_order_relaxed);
  do {
    LinkIn(last).store(static_cast<uint32_t>(seen), std::memory_order_relaxed);
  } while (!top.compare_exchange_weak(seen, NextTop(seen, LinkTo(first))));
}

void* OwnHeap::Grow(size_t size_class) {
  std::atomic<uint64_t>& used = classes_[size_class].used_bytes;
  const size_t size = BlockSize(size_class);
  const uint64_t wanted = std::clamp<uint64_t>(used / 4, 4 * kHardwarePageSize, kLargeSize);
  const uint64_t bytes = RoundUp(RoundUp(wanted, size), kHardwarePageSize);
  const uint64_t offset = used.fetch_add(bytes);
  const Address first = StartOf(size_class) + offset;
  if (offset + bytes >= kClassSpan || !MapAt({first, bytes}, PROT_READ | PROT_WRITE))
    return nullptr;
  const Address last = first + (bytes / size - 1) * size;
  for (Address block = first + size; block < last; block += size)
    LinkIn(block).store(LinkTo(block + size), std::memory_order_relaxed);
  if (last != first) Push(size_class, first + size, last);
  return PointerTo(first);
}

void* OwnHeap::Allocate(size_t size, size_t alignment) {
  if (std::max(size, alignment) > BlockSize(kClasses - 1)) return nullptr;
  // A block whose size is a power of two is aligned to that.
  if (alignment > kUnit) size = std::bit_ceil(std::max(size, alignment));
  const size_t size_class = ClassFor(size);
  void* block = Pop(size_class);
  if (block == nullptr) return Grow(size_class);
  size = BlockSize(size_class);
  if (size < kLargeSize || MapAt(BehindFirstPage(block, size), PROT_READ | PROT_WRITE))
    return block;
  Push(size_class, AddressOf(block), AddressOf(block));
  return nullptr;
}

void* OwnHeap::AllocateZeroed(size_t size) {
  void* block = Allocate(size);
  if (block != nullptr) std::memset(block, 0, size < kLargeSize ? size : kHardwarePageSize);
  return block;
}

void OwnHeap::Free(void* block) {
  if (const size_t size = SizeOf(block); size >= kLargeSize) Unmap(BehindFirstPage(block, size));
  Push(ClassOf(block), AddressOf(block), AddressOf(block));
}

}  // namespace cudacheck::front
