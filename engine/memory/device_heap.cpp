#include "engine/memory/device_heap.h"

namespace cudacheck::engine {

Address DeviceHeap::Allocate(uint64_t size, uint64_t capacity) {
  constexpr uint64_t kGranule = 16;
  const std::lock_guard lock(mutex_);
  if (size == 0 || size > capacity || used_ + RoundUp(size, kGranule) > capacity) return 0;
  const std::optional<Address> address = memory_.Allocate(size, MemoryKind::kDeviceHeap);
  if (!address) return 0;
  used_ += sizes_[*address] = RoundUp(size, kGranule);
  return *address;
}

void DeviceHeap::Free(Address address) {
  const std::lock_guard lock(mutex_);
  const auto block = sizes_.find(address);
  if (block == sizes_.end()) return;
  used_ -= block->second;
  sizes_.erase(block);
  memory_.Free(address);
}

void DeviceHeap::Reset() {
  const std::lock_guard lock(mutex_);
  for (const auto& [address, size] : sizes_) memory_.Free(address);
  sizes_.clear();
  used_ = 0;
}

}  // namespace cudacheck::engine
