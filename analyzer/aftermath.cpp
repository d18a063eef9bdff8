#include "analyzer/aftermath.h"

#include <algorithm>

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

void Aftermath::OnAllocation(Address result_slot) {
  // Trying again into the same pointer is how programs handle the failure.
  if (failed_slot_.load(std::memory_order_relaxed) == result_slot) failed_slot_ = 0;
}

std::optional<Finding> Aftermath::Trace(Address pointer, Finding finding) {
  const std::lock_guard lock(mutex_);
  if (bad_pointers_.size() == kMostBadPointers) bad_pointers_.clear();
  const StackId here = finding.traces.front().stack;
  if (bad_pointers_.emplace(pointer, here).first->second != here) return std::nullopt;
  if (failed_slot_ != 0 && failed_allocation_.range.begin == pointer) {
    BlameFailedAllocation(failed_allocation_, finding);
  }
  return finding;
}

}  // namespace cudacheck
