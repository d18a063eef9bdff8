#include "preload/heap_map.h"

#include <gtest/gtest.h>

#include <random>

namespace cudacheck {
namespace {

constinit HeapMap heap_map;

TEST(HeapMap, FindsNeighbouringBlocksOfEverySize) {
  std::mt19937 random(3);
  std::vector<Range> blocks;
  Address next = 0x5555'0fff'0000;  // just below the boundary between two leaves
  for (int count = 0; count < 600; ++count) {
    const uint64_t size = count % 50 == 0 ? (4095 + count / 50 % 3) << (count / 300 * 8)
                                          : 1 + random() % (uint64_t{2} << random() % 22);
    blocks.push_back({next, size});
    heap_map.Add(next, size);
    next += (size + 8 + 15) / 16 * 16;
  }
  for (const Range& block : blocks) {
    for (const Address probe : {block.begin, block.begin + block.size / 2, block.end() - 1}) {
      ASSERT_EQ(heap_map.Find(probe), block);
    }
    ASSERT_EQ(heap_map.Remove(block.begin + 1), std::nullopt);
    ASSERT_EQ(heap_map.Remove(block.begin), block.size);
    ASSERT_EQ(heap_map.Find(block.begin + block.size / 2), std::nullopt);
  }
}

}  // namespace
}  // namespace cudacheck
