#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "device/gpu/rehearsal/budget.h"
#include "engine/memory/mirrors.h"
#include "engine/run/block_sample.h"

namespace cudacheck::gpu {
namespace {

using namespace std::chrono_literals;

TEST(BlockSample, HasAllOfASmallGridOnce) {
  const std::vector<uint64_t> sample = engine::SampleOfBlocks({5, 4, 3});
  EXPECT_EQ(sample.size(), 60);
  EXPECT_EQ(std::set(sample.begin(), sample.end()).size(), 60);
}

TEST(BlockSample, StartsWithTheEndsAndCornersOfALargeGrid) {
  const std::vector<uint64_t> sample = engine::SampleOfBlocks({1000, 1000, 1});
  EXPECT_THAT(std::vector(sample.begin(), sample.begin() + 6),
              testing::ElementsAre(0, 999'999, 1, 1000, 999, 999'000));
  EXPECT_LT(sample.size(), 300);
}

TEST(RehearsalBudget, RepeatsLeaveRoomForNewKernels) {
  RehearsalBudget budget(200ms);
  int repeats = 0, firsts = 0;
  for (RehearsalBudget::Share share; (share = budget.ShareOf(false, 0)).ops != 0; ++repeats)
    budget.Charge(share, 0);
  for (RehearsalBudget::Share share; (share = budget.ShareOf(true, 0)).ops != 0; ++firsts)
    budget.Charge(share, 0);
  EXPECT_GT(repeats, 10);
  EXPECT_GT(firsts, 10);
  EXPECT_EQ(RehearsalBudget(200ms).ShareOf(true, /*new_statements=*/1'000'000).ops, 0);
}

// Ten gigabytes, of which the first half can be read.
class LargeBuffer final : public engine::MirrorSource {
 public:
  static constexpr Range kRange{Address{1} << 40, uint64_t{10} << 30};

  std::optional<Original> Find(Address pointer) override {
    return kRange.Contains(pointer) ? std::optional(Original{kRange}) : std::nullopt;
  }
  bool Read(Range range, MemoryKind /*kind*/, std::byte* to) override {
    if (range.begin - kRange.begin >= kRange.size / 2) return false;
    bytes_read += range.size;
    std::fill_n(to, range.size, std::byte{7});
    return true;
  }

  uint64_t bytes_read = 0;
};

TEST(Mirrors, CopyOnlyThePagesThatAreTouched) {
  LargeBuffer source;
  engine::Mirrors mirrors(source, /*most_pages=*/3);
  EXPECT_EQ(mirrors.ObjectAt(LargeBuffer::kRange.begin - 1), nullptr);
  engine::MemoryObject* object = mirrors.ObjectAt(LargeBuffer::kRange.begin + 5);
  ASSERT_NE(object, nullptr);
  mirrors.Fetch(*object, 4095, 2);
  object->data[4096] = std::byte{1};
  mirrors.Fetch(*object, 4096, 4);
  EXPECT_EQ(source.bytes_read, 8192);
  EXPECT_EQ(object->data[4095], std::byte{7});
  EXPECT_EQ(object->data[4096], std::byte{1});
  EXPECT_FALSE(mirrors.has_unknown_bytes());

  const uint64_t last = LargeBuffer::kRange.size - 1;
  mirrors.Fetch(*object, last, 1);
  EXPECT_TRUE(mirrors.has_unknown_bytes());
  EXPECT_EQ(object->defined.Members(last, 1), 0);
  EXPECT_THROW(mirrors.Fetch(*object, 1 << 20, 1), std::bad_alloc);
}

}  // namespace
}  // namespace cudacheck::gpu
