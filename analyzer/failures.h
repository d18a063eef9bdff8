// What failed calls have left behind, which later findings need for their words.
#pragma once

#include <atomic>
#include <optional>

#include "analyzer/checks/status_checks.h"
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

  void OnStrayArgument(const StrayArgument& stray);
  std::optional<StrayArgument> StrayArgumentOf(StackId launch) const;

  // After a sticky error every call fails with it, until a reset.
  std::atomic<bool> context_lost = false;
  // A fault in a kernel and the sticky error that follows are one event.
  std::atomic<bool> has_kernel_fault = false;
  // No free has followed the last failure. A program that gives up there never reaches its frees.
  std::atomic<bool> failure_is_last = false;

 private:
  std::atomic<uint64_t> allocations_ = 0;
  // Where the two allocations below were to store their results; null once they do not count.
  std::atomic<void**> failed_result_ = nullptr, empty_result_ = nullptr;

  mutable Mutex mutex_;
  FailedAllocation failed_allocation_ ABSL_GUARDED_BY(mutex_);
  CallSite empty_allocation_ ABSL_GUARDED_BY(mutex_);
  StrayArgument stray_argument_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck
