#include "engine/calls/device_heap.h"

#include "engine/calls/system_calls.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {

Address DeviceHeap::Allocate(const LaneCall& call, uint64_t size) {
  constexpr uint64_t kGranule = 16;
  LaunchState& launch = *call.warp.launch;
  const std::lock_guard lock(mutex_);
  const uint64_t capacity = launch.limits.heap_bytes;
  if (size == 0 || size > capacity || used_ + RoundUp(size, kGranule) > capacity) return 0;
  const std::optional<Address> address = launch.memory.Allocate(size, MemoryKind::kDeviceHeap);
  if (!address) return 0;
  used_ += sizes_[*address] = RoundUp(size, kGranule);
  launch.services.observer.OnHeapAllocation(launch.faults.SiteOf(call.warp, call.op, call.lane),
                                            {*address, size});
  return *address;
}

void DeviceHeap::Free(const LaneCall& call, Address address) {
  if (address == 0) return;
  LaunchState& launch = *call.warp.launch;
  const std::lock_guard lock(mutex_);
  launch.services.observer.OnHeapFree(
      {launch.faults.SiteOf(call.warp, call.op, call.lane), address});
  const auto block = sizes_.find(address);
  if (block == sizes_.end()) return;
  used_ -= block->second;
  sizes_.erase(block);
  launch.memory.Free(address);
}

void DeviceHeap::Reset(DeviceMemory& memory) {
  const std::lock_guard lock(mutex_);
  for (const auto& [address, size] : sizes_) memory.Free(address);
  sizes_.clear();
  used_ = 0;
}

}  // namespace cudacheck::engine
