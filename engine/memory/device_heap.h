// The heap of malloc and free in kernels. Each block is an object of its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <thread>

#include "base/mutex.h"
#include "engine/memory/device_memory.h"

namespace cudacheck::engine {

// A worker may have found a block alive just before another frees it, and then goes on to touch its
// bytes. So a freed block keeps them until the launch ends. If too many pile up, the oldest go
// sooner, but only once every worker has passed a safe point since their free. Thread-safe.
class DeviceHeap {
 public:
  explicit DeviceHeap(DeviceMemory& memory) : memory_(memory) {}

  // 0 if the heap would grow past `capacity`.
  Address Allocate(uint64_t size, uint64_t capacity);
  // Ignores an address that is no live block's.
  void Free(Address address);
  void Reset();
  bool was_used() const { return was_used_; }

  // The calling worker is between two ops. Each calls this before its first op of a kernel that
  // may free, now and then afterwards, and Leave after its last.
  void PassSafePoint();
  void Leave();

 private:
  void ReleaseOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  DeviceMemory& memory_;
  std::atomic<bool> was_used_ = false;
  Mutex mutex_;  // taken before DeviceMemory's
  std::map<Address, uint64_t> sizes_ ABSL_GUARDED_BY(mutex_);
  std::deque<Range> freed_ ABSL_GUARDED_BY(mutex_);
  uint64_t live_bytes_ ABSL_GUARDED_BY(mutex_) = 0, freed_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t releases_ ABSL_GUARDED_BY(mutex_) = 0;
  // For each worker, the number of frees before its last safe point.
  std::map<std::thread::id, uint64_t> safe_points_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::engine
