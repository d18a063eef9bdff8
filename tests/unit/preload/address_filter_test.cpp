#include "preload/address_filter.h"

#include <gtest/gtest.h>

#include <memory>
#include <random>

namespace cudacheck {
namespace {

TEST(AddressFilter, AdmitsEveryByteOfARangeOfAnySize) {
  std::mt19937_64 random(5);
  for (int bits = 0; bits <= 44; ++bits) {
    const auto filter = std::make_unique<AddressFilter>();
    const Range range{random() >> 18, (uint64_t{1} << bits) + random() % (uint64_t{1} << bits)};
    filter->Add(range);
    EXPECT_TRUE(filter->MayHold(range.begin));
    EXPECT_TRUE(filter->MayHold(range.end() - 1));
    for (int probe = 0; probe < 100; ++probe) {
      ASSERT_TRUE(filter->MayHold(range.begin + random() % range.size)) << range.size;
    }
  }
}

TEST(AddressFilter, DeniesTheNeighbouringPages) {
  const auto filter = std::make_unique<AddressFilter>();
  const Range page{0x5555'5555'5000, 4096};
  filter->Add(page);
  filter->Add({page.end(), 0});
  EXPECT_FALSE(filter->MayHold(page.begin - 1));
  EXPECT_FALSE(filter->MayHold(page.end()));
}

TEST(AddressFilter, DeniesDistantAddressesEvenWhenFull) {
  const auto filter = std::make_unique<AddressFilter>();
  filter->Add({0x2000'0000'0000, uint64_t{1} << 41});
  EXPECT_FALSE(filter->MayHold(0x5555'5555'5000));
}

}  // namespace
}  // namespace cudacheck
