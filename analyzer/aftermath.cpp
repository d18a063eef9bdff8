#include "analyzer/aftermath.h"

#include <algorithm>

#include "analyzer/checks/pointer_checks.h"
#include "analyzer/checks/status_checks.h"

namespace cudacheck {

void Aftermath::OnDamage(StackId launch, Damage damage) {
  const std::lock_guard lock(mutex_);
  damage_[launch] = std::max(damage_[launch], damage);
}

Aftermath::Damage Aftermath::DamageOf(StackId launch) const {
  const std::lock_guard lock(mutex_);
  const auto known = damage_.find(launch);
  return known == damage_.end() ? Damage::kNone : known->second;
}

void Aftermath::OnFailedAllocation(const AllocationEvent& failed, bool reported) {
  const std::lock_guard lock(mutex_);
  if (reported) {
    bad_pointers_.emplace(failed.range.begin, failed.call.stack);
  } else {
    failed_allocation_ = failed;
    failed_slot_ = failed.result_slot;
  }
}

void Aftermath::OnAllocation(const AllocationEvent& event) {
  // Trying again into the same pointer is how programs handle the failure.
  for (std::atomic<Address>* slot : {&failed_slot_, &empty_slot_}) {
    if (slot->load(std::memory_order_relaxed) == event.result_slot) *slot = 0;
  }
  // All nulls look alike, but one that is met after another allocation is likely another mistake.
  null_reported_at_.store(StackId::kNone, std::memory_order_relaxed);
  if (event.range.size != 0 || event.call.from_library) return;
  const std::lock_guard lock(mutex_);
  empty_allocation_ = event.call;
  empty_slot_ = event.result_slot;
}

std::optional<AllocationEvent> Aftermath::UnhandledFailure() const {
  if (failed_slot_ == 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return failed_allocation_;
}

void Aftermath::OnStrayArgument(const StrayArgument& stray) {
  const std::lock_guard lock(mutex_);
  stray_argument_ = stray;
}

std::optional<StrayArgument> Aftermath::StrayArgumentOf(StackId launch) const {
  const std::lock_guard lock(mutex_);
  if (launch == StackId::kNone || stray_argument_.launch != launch) return std::nullopt;
  return stray_argument_;
}

std::optional<Finding> Aftermath::Trace(Address pointer, Finding finding) {
  const std::lock_guard lock(mutex_);
  if (bad_pointers_.size() == kMostBadPointers) bad_pointers_.clear();
  const StackId here = finding.traces.front().stack;
  const bool is_from_failure = failed_slot_ != 0 && failed_allocation_.range.begin == pointer;
  if (pointer == 0 && !is_from_failure && !bad_pointers_.contains(0)) {
    StackId first = StackId::kNone;
    if (!null_reported_at_.compare_exchange_strong(first, here) && first != here)
      return std::nullopt;
    if (empty_slot_ != 0) BlameEmptyAllocation(empty_allocation_, finding);
    return finding;
  }
  if (bad_pointers_.emplace(pointer, here).first->second != here) return std::nullopt;
  if (is_from_failure) BlameFailedAllocation(failed_allocation_, finding);
  return finding;
}

}  // namespace cudacheck
