#include "analyzer/shadow_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>

namespace cudacheck {
namespace {

uint64_t IdAt(const ShadowMap& map, Address address) {
  return map.Find(address).value_or(Allocation{}).id;
}

TEST(ShadowMap, AgreesWithANaiveModel) {
  std::mt19937 random(1);
  ShadowMap map;
  std::vector<Allocation> model;
  for (int step = 0; step < 20000; ++step) {
    const Range range{random() % 4000, 1 + random() % 60};
    if (random() % 2 == 0) {
      std::erase_if(model, [&](const Allocation& old) { return old.range.Overlaps(range); });
      model.push_back({.id = map.Insert({.range = range}, 0), .range = range});
    } else if (!model.empty()) {
      const auto victim = model.begin() + static_cast<int>(random() % model.size());
      map.Erase(victim->range.begin);
      model.erase(victim);
    }
    const Address probe = random() % 4100;
    auto expected = std::ranges::find_if(
        model, [&](const Allocation& each) { return each.range.Contains(probe); });
    if (expected == model.end()) {
      expected = std::ranges::find_if(
          model, [&](const Allocation& each) { return each.range.end() == probe; });
    }
    ASSERT_EQ(IdAt(map, probe), expected == model.end() ? 0 : expected->id) << "step " << step;
  }
}

TEST(ShadowMap, ForgetsTheOldestReleasedAllocations) {
  ShadowMap map;
  for (Address base = 64; base <= 64 * (ShadowMap::kMostReleased + 1); base += 64) {
    map.Insert({.range = {base, 8}, .lifetime = Lifetime::kFreed}, 0);
    map.Release(base);
  }
  EXPECT_EQ(IdAt(map, 64), 0);
  EXPECT_EQ(IdAt(map, 128), 2);
}

TEST(ShadowMap, ServesManyThreads) {
  ShadowMap map;
  std::vector<std::jthread> threads;
  for (Address base = 1 << 20; base <= 8 << 20; base += 1 << 20) {
    threads.emplace_back([&map, base] {
      for (Address at = base; at < base + 64000; at += 64) {
        const uint64_t id = map.Insert({.range = {at, 32}}, 0);
        EXPECT_EQ(IdAt(map, at + 5), id);
        map.Erase(at);
      }
    });
  }
}

TEST(RangeSet, AgreesWithABitmap) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    RangeSet set;
    std::vector<bool> held(300);
    for (int step = 0; step < 12; ++step) {
      const Range range{random() % 260, random() % 40};
      set.Add(range);
      std::fill_n(held.begin() + static_cast<int>(range.begin), range.size, true);
    }
    std::vector<Range> expected;
    for (Address at = 20; at < 280; ++at) {
      if (held[at]) continue;
      if (expected.empty() || expected.back().end() != at) expected.push_back({at, 0});
      ++expected.back().size;
    }
    ASSERT_EQ(set.MissingFrom({20, 260}), expected);
  }
}

}  // namespace
}  // namespace cudacheck
