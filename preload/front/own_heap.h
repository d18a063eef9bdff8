// The checker's own heap, far from the program's, where no overrun of a malloc block can reach it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/range.h"

namespace cudacheck::front {

// Each size class has a fixed stretch of addresses, which is mapped as it fills. So a block needs
// no header: its address gives its size. There is no lock, and so none that a signal handler or a
// forked child could find held.
class OwnHeap {
 public:
  static constexpr int kClassSpanBits = 36;
  static constexpr size_t kClasses = 120;
  static constexpr uint64_t kAddresses = uint64_t{kClasses} << kClassSpanBits;

  // Nothing else may use the kAddresses bytes from `base`, a multiple of a class's span.
  constexpr explicit OwnHeap(Address base) : base_(base) {}

  bool Owns(const void* block) const { return AddressOf(block) - base_ < kAddresses; }
  size_t SizeOf(const void* block) const { return BlockSize(ClassOf(block)); }

  // A size that is no less, and whose blocks share no cache line. Cores fetch lines in pairs.
  static size_t SizeApart(size_t size) {
    constexpr size_t kPairOfLines = 128;
    return std::max({size, RoundUp(size, kPairOfLines), kPairOfLines});
  }

  // Null if the system has no more memory. The alignment is a power of two.
  void* Allocate(size_t size, size_t alignment = alignof(std::max_align_t));
  void* AllocateZeroed(size_t size);
  void Free(void* block);

 private:
  struct alignas(64) SizeClass {
    // A stack of free blocks, each of which starts with the link to the next. A link is a block's
    // offset in units of 16 bytes, plus one. The upper half counts the changes, so that a thread
    // notices if the top was taken and put back.
    std::atomic<uint64_t> top = 0;
    std::atomic<uint64_t> used_bytes = 0;
  };

  static size_t ClassFor(size_t size);
  static size_t BlockSize(size_t size_class);
  size_t ClassOf(const void* block) const { return (AddressOf(block) - base_) >> kClassSpanBits; }
  Address StartOf(size_t size_class) const { return base_ + (size_class << kClassSpanBits); }

  void* Pop(size_t size_class);
  // The blocks from `first` to `last` are linked already.
  void Push(size_t size_class, Address first, Address last);
  void* Grow(size_t size_class);

  const Address base_;
  std::array<SizeClass, kClasses> classes_{};
};

}  // namespace cudacheck::front
