#include "preload/front/own_heap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <thread>
#include <vector>

#include "base/address_space.h"

namespace cudacheck::front {
namespace {

// ThreadSanitizer has taken the heap's addresses, and the preload does not open it there.
#ifndef UNDER_THREAD_SANITIZER

constinit OwnHeap heap(kOwnHeapAddresses.begin);

TEST(OwnHeap, ABlockHoldsItsSizeAndWastesLittle) {
  for (size_t size = 1; size < 40 << 20; size += size / 7 + 1) {
    void* block = heap.Allocate(size);
    ASSERT_TRUE(heap.Owns(block));
    EXPECT_GE(heap.SizeOf(block), size);
    EXPECT_LE(heap.SizeOf(block), size + size / 4 + 15);
    EXPECT_EQ(AddressOf(block) % 16, 0u);
    static_cast<char*>(block)[heap.SizeOf(block) - 1] = 1;
    heap.Free(block);
    EXPECT_EQ(heap.Allocate(size), block);
    heap.Free(block);
  }
  EXPECT_FALSE(heap.Owns(&heap));
  EXPECT_FALSE(heap.Owns(nullptr));
  EXPECT_EQ(heap.Allocate(SIZE_MAX), nullptr);
}

TEST(OwnHeap, Aligns) {
  for (size_t alignment = 32; alignment <= 4 << 20; alignment *= 2) {
    for (const size_t size : {size_t{0}, size_t{100}, 3 * alignment, 3 * alignment}) {
      const void* block = heap.Allocate(size, alignment);
      ASSERT_NE(block, nullptr);
      EXPECT_EQ(AddressOf(block) % alignment, 0u);
    }
  }
}

TEST(OwnHeap, BlocksOfASizeApartShareNoCacheLine) {
  for (size_t size = 0; size < 100'000; size += size / 7 + 1) {
    for (int i = 0; i < 3; ++i) {
      const void* block = heap.Allocate(OwnHeap::SizeApart(size));
      EXPECT_GE(heap.SizeOf(block), size);
      EXPECT_EQ(AddressOf(block) % 128, 0u) << size;
      EXPECT_EQ(heap.SizeOf(block) % 128, 0u) << size;
    }
  }
  EXPECT_EQ(OwnHeap::SizeApart(SIZE_MAX), SIZE_MAX);
}

TEST(OwnHeap, ZeroesABlockThatWasUsed) {
  for (const size_t size : {100, 100'000, 1'000'000, 3'000'000}) {
    void* used = std::memset(heap.Allocate(size), 0xFF, size);
    heap.Free(used);
    const auto* bytes = static_cast<char*>(heap.AllocateZeroed(size));
    EXPECT_EQ(bytes, used);
    EXPECT_EQ(static_cast<size_t>(std::count(bytes, bytes + size, 0)), size);
  }
}

TEST(OwnHeap, NeverGivesOneBlockToTwoThreads) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([id] {
      for (int round = 0; round < 200; ++round) {
        std::vector<int*> blocks(1000);
        for (int*& block : blocks) *(block = static_cast<int*>(heap.Allocate(24))) = id;
        for (int* block : blocks) {
          ASSERT_EQ(*block, id);
          heap.Free(block);
        }
      }
    });
  }
}

#endif

}  // namespace
}  // namespace cudacheck::front
