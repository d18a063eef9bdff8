#include "analyzer/failures.h"

namespace cudacheck {

void Failures::OnAllocation(const CallSite& call, const Allocate& allocation) {
  allocations_.fetch_add(1, std::memory_order_relaxed);
  // Trying again into the same pointer is how programs handle the failure.
  for (std::atomic<void**>* result : {&failed_result_, &empty_result_}) {
    if (result->load(std::memory_order_relaxed) == allocation.result) *result = nullptr;
  }
  if (allocation.range.size != 0 || call.from_library) return;
  const MutexLock lock(mutex_);
  empty_allocation_ = call;
  empty_result_ = allocation.result;
}

void Failures::OnOutOfMemory(const FailedAllocation& failed) {
  const MutexLock lock(mutex_);
  failed_allocation_ = failed;
  failed_result_ = failed.result;
}

std::optional<FailedAllocation> Failures::UnhandledOutOfMemory() const {
  if (failed_result_ == nullptr) return std::nullopt;
  const MutexLock lock(mutex_);
  return failed_allocation_;
}

std::optional<CallSite> Failures::EmptyAllocation() const {
  if (empty_result_ == nullptr) return std::nullopt;
  const MutexLock lock(mutex_);
  return empty_allocation_;
}

void Failures::OnStickyError(int device) {
  const MutexLock lock(mutex_);
  lost_devices_.Set(device);
}

void Failures::OnReset(int device) {
  const MutexLock lock(mutex_);
  lost_devices_.Set(device, false);
  context_lost = !lost_devices_.empty();
}

bool Failures::MayBeTheLostOne(int device) const {
  const MutexLock lock(mutex_);
  return lost_devices_.empty() || lost_devices_.Has(device);
}

}  // namespace cudacheck
