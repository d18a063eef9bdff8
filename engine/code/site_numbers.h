// Numbers the ops that access one space as the race check meets them, so that a shadow cell can
// name one in a few bits.
#pragma once

#include <atomic>
#include <cstdint>
#include <tuple>

#include "base/assertion.h"
#include "base/mutex.h"
#include "engine/code/op.h"
#include "engine/memory/zeroed_buffer.h"

namespace cudacheck::engine {

// Numbers count from 1. When they run out, ops that the race rules cannot tell apart share one of
// those kept in reserve, so their races are still found. Thread-safe.
template <Space kSpace, uint32_t kBits>
class SiteNumbers {
 public:
  static constexpr uint32_t kMostBits = kBits;

  uint32_t NumberOf(const Op& op) {
    const uint32_t number = Known(op).load(std::memory_order_acquire);
    return number != 0 ? number : Assign(op);
  }
  const AccessInfo& AccessOf(uint32_t number) const { return First(number)->info->access; }
  // Null if the number is shared.
  const Op* OpOf(uint32_t number) const { return number < kFirstShared ? First(number) : nullptr; }

 private:
  static constexpr uint32_t kNumbers = 1 << kBits, kFirstShared = kNumbers - 32;

  static std::atomic_ref<uint16_t> Known(const Op& op) {
    return std::atomic_ref(op.info->site_numbers[int(kSpace)]);
  }
  const Op* First(uint32_t number) const {
    return std::atomic_ref(ops_.IfPresent()[number]).load();
  }

  // All that the race rules ask of an earlier access. Only 23 combinations occur.
  static auto RoleOf(const AccessInfo& a) {
    return std::tuple(a.kind, a.ordering, a.only_steers, a.read_modify_write, a.sets_fixed_bits);
  }

  [[gnu::noinline]] uint32_t Assign(const Op& op) {
    const MutexLock lock(mutex_);
    if (Known(op) != 0) return Known(op);
    for (uint32_t number = kFirstShared; number <= count_; ++number) {
      if (RoleOf(AccessOf(number)) == RoleOf(op.info->access)) return Known(op) = number;
    }
    CHECK(count_ + 1 < kNumbers);
    std::atomic_ref(ops_.Get(kNumbers)[++count_]).store(&op);
    return Known(op) = count_;
  }

  Mutex mutex_;
  uint32_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  LazyArray<const Op*> ops_;  // the first to get each number
};

using GlobalSites = SiteNumbers<Space::kGlobal, 9>;
using SharedSites = SiteNumbers<Space::kShared, 12>;

}  // namespace cudacheck::engine
