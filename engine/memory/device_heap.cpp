#include "engine/memory/device_heap.h"

#include <algorithm>

#include "base/assertion.h"

namespace cudacheck::engine {

Address DeviceHeap::Allocate(uint64_t size, uint64_t capacity) {
  constexpr uint64_t kGranule = 16;
  was_used_ = true;
  const MutexLock lock(mutex_);
  if (size == 0 || size > capacity || live_bytes_ + RoundUp(size, kGranule) > capacity) return 0;
  const std::optional<Address> address = memory_.Allocate(size, MemoryKind::kDeviceHeap);
  if (!address) return 0;
  live_bytes_ += sizes_[*address] = RoundUp(size, kGranule);
  return *address;
}

void DeviceHeap::Free(Address address) {
  const MutexLock lock(mutex_);
  const auto block = sizes_.find(address);
  if (block == sizes_.end()) return;
  live_bytes_ -= block->second;
  freed_bytes_ += block->second;
  freed_.push_back({address, block->second});
  sizes_.erase(block);
  memory_.MarkFreed(address);
}

void DeviceHeap::ReleaseOldest() {
  memory_.ReleaseFreed(freed_.front().begin);
  freed_bytes_ -= freed_.front().size;
  freed_.pop_front();
  ++releases_;
}

void DeviceHeap::PassSafePoint() {
  constexpr uint64_t kMostFreedBytes = 16 << 20, kMostFreedBlocks = 1 << 12;
  const MutexLock lock(mutex_);
  safe_points_[std::this_thread::get_id()] = releases_ + freed_.size();
  uint64_t seen_by_all = ~uint64_t{0};
  for (const auto& [worker, frees] : safe_points_) seen_by_all = std::min(seen_by_all, frees);
  while (releases_ < seen_by_all &&
         (freed_bytes_ > kMostFreedBytes || freed_.size() > kMostFreedBlocks)) {
    ReleaseOldest();
  }
}

void DeviceHeap::Leave() {
  const MutexLock lock(mutex_);
  safe_points_.erase(std::this_thread::get_id());
  while (safe_points_.empty() && !freed_.empty()) ReleaseOldest();
}

void DeviceHeap::Reset() {
  const MutexLock lock(mutex_);
  CHECK(freed_.empty() && safe_points_.empty());
  for (const auto& [address, size] : sizes_) memory_.Free(address);
  sizes_.clear();
  live_bytes_ = 0;
  was_used_ = false;
}

}  // namespace cudacheck::engine
