#include "base/byte_runs.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace cudacheck {
namespace {

constexpr size_t kBytes = 600;

struct Pattern {
  ByteRuns runs;
  std::bitset<kBytes> bytes;
};

Pattern RandomPattern(std::mt19937& random) {
  Pattern pattern;
  for (Address at = random() % 40; at < kBytes - 200; at += random() % 3 * (random() % 60)) {
    const uint64_t width = 1 + random() % 4, pitch = width + random() % 9, rows = 1 + random() % 14;
    const bool as_rows = random() % 2 == 0;
    if (as_rows) pattern.runs.AppendRows({at, width}, pitch, rows);
    for (uint64_t row = 0; row < rows; ++row) {
      if (!as_rows) pattern.runs.Append({at + row * pitch, width});
      for (uint64_t byte = 0; byte < width; ++byte) pattern.bytes.set(at + row * pitch + byte);
    }
    at = pattern.runs.Hull().end();
    if (random() % 3 == 0) break;
  }
  return pattern;
}

TEST(ByteRuns, AgreesWithABitset) {
  std::mt19937 random(1);
  int overlaps = 0, interleaved = 0;
  for (int round = 0; round < 20'000; ++round) {
    const Pattern one = RandomPattern(random), other = RandomPattern(random);
    std::bitset<kBytes> listed;
    one.runs.ForEachRange([&](Range range) {
      for (Address byte = range.begin; byte < range.end(); ++byte) listed.flip(byte);
      return true;
    });
    ASSERT_EQ(listed, one.bytes);

    const std::bitset<kBytes> common = one.bytes & other.bytes;
    const std::optional<Range> overlap = one.runs.FirstOverlap(other.runs);
    ASSERT_EQ(overlap.has_value(), common.any());
    ASSERT_TRUE(!one.runs.Covers(other.runs) || common == other.bytes);
    if (!overlap) {
      interleaved += one.runs.Hull().Overlaps(other.runs.Hull()) ? 1 : 0;
      continue;
    }
    ++overlaps;
    ASSERT_TRUE((common << (kBytes - overlap->begin)).none());
    for (Address byte = overlap->begin; byte < overlap->end(); ++byte) ASSERT_TRUE(common[byte]);
  }
  EXPECT_GT(overlaps, 1000);
  EXPECT_GT(interleaved, 500);
}

TEST(ByteRuns, KeepsEveryOtherElementAsOneRun) {
  ByteRuns even, odd;
  for (Address at = 0; at < 1 << 20; at += 8) {
    even.Append({at, 4});
    odd.Append({at + 4, 4});
  }
  EXPECT_EQ(even.runs(), 1);
  EXPECT_EQ(even.FirstOverlap(odd), std::nullopt);
  EXPECT_EQ(even.FirstOverlap(ByteRuns({1001, 100})), (Range{1001, 3}));
}

}  // namespace
}  // namespace cudacheck
