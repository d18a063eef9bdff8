// What failed calls have left behind, which later findings need for their words.
#pragma once

#include <atomic>
#include <optional>

#include "analyzer/checks/status_checks.h"
#include "base/device_set.h"
#include "base/mutex.h"

namespace cudacheck {

// Thread-safe. Its lock is a leaf.
class Failures {
 public:
  void OnAllocation(const CallSite& call, const Allocate& allocation);
  void OnOutOfMemory(const FailedAllocation& failed);
  // The latest allocation that failed for lack of memory, unless it was tried again.
  std::optional<FailedAllocation> UnhandledOutOfMemory() const;
  // The latest allocation of no bytes, unless its pointer has been allocated into since.
  std::optional<CallSite> EmptyAllocation() const;
  uint64_t allocations() const { return allocations_; }

  // After a sticky error every call on that device fails with it, until the device is reset.
  void OnStickyError(int device);
  void OnReset(int device);
  bool IsLost(int device) const { return context_lost && MayBeTheLostOne(device); }

  // Of any device.
  std::atomic<bool> context_lost = false;
  // A fault in a kernel and the sticky error that follows are one event.
  std::atomic<bool> has_kernel_fault = false;
  // No free has followed the last failure. A program that gives up there never reaches its frees.
  std::atomic<bool> failure_is_last = false;

 private:
  bool MayBeTheLostOne(int device) const;

  std::atomic<uint64_t> allocations_ = 0;
  // Where the two allocations below were to store their results; null once they do not count.
  std::atomic<void**> failed_result_ = nullptr, empty_result_ = nullptr;

  mutable Mutex mutex_;
  FailedAllocation failed_allocation_ ABSL_GUARDED_BY(mutex_);
  CallSite empty_allocation_ ABSL_GUARDED_BY(mutex_);
  // Only an operation says which device it is on, so this may be empty while one is lost.
  DeviceSet lost_devices_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck
