// Small numbers for the ops that the race check has met, so that a shadow cell can name one.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "engine/code/op.h"
#include "engine/memory/zeroed_buffer.h"

namespace cudacheck::engine {

// Thread-safe. Number 0 stands for an op that got none.
class SiteNumbers {
 public:
  static constexpr uint32_t kMostBits = 12;

  // `index` picks the entry of OpInfo::site_numbers.
  explicit SiteNumbers(int index) : index_(index) {}

  uint32_t NumberOf(const Op& op, uint32_t bits) {
    const uint32_t number =
        std::atomic_ref(op.info->site_numbers[index_]).load(std::memory_order_acquire);
    const uint32_t known = number != 0 ? number : Assign(op);
    return known >> bits == 0 ? known : 0;
  }

  const Op* OpOf(uint32_t number) const {
    return number == 0 ? nullptr : std::atomic_ref(ops_.IfPresent()[number]).load();
  }

 private:
  [[gnu::noinline]] uint32_t Assign(const Op& op) {
    constexpr uint32_t kLimit = 1 << kMostBits;
    const std::lock_guard lock(mutex_);
    const std::atomic_ref number(op.info->site_numbers[index_]);
    if (number != 0) return number;
    if (count_ < kLimit) ++count_;
    if (count_ < kLimit) std::atomic_ref(ops_.Get(kLimit)[count_]).store(&op);
    return number = count_;
  }

  const int index_;
  std::mutex mutex_;
  uint32_t count_ = 0;
  LazyArray<const Op*> ops_;
};

}  // namespace cudacheck::engine
