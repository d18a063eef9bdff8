// What has gone wrong so far, so that a mere consequence gets no report of its own.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "analyzer/finding.h"
#include "analyzer/host_events.h"

namespace cudacheck {

// Thread-safe. Its lock is a leaf.
class Aftermath {
 public:
  // After a sticky error every call fails, until a reset.
  bool context_lost() const { return context_lost_; }
  void SetContextLost(bool lost) { context_lost_ = lost; }

  // A program that gives up at a failed call does not reach its frees.
  bool stopped_at_failure() const { return failure_is_last_; }
  void OnFailure() { failure_is_last_ = true; }
  void OnFree() { failure_is_last_.store(false, std::memory_order_relaxed); }

  // A reported fault in a kernel accounts for the sticky error that follows.
  bool has_kernel_fault() const { return has_kernel_fault_; }
  void OnKernelFault() { has_kernel_fault_ = true; }

  // What a reported fault did to the launches from one place. Each includes those before it.
  enum class Damage : uint8_t {
    kNone,
    kLostWrites,  // its outputs may be unwritten
    kDisorder,    // its threads may read before others have written
    kDerailed,    // its threads did not run together, or not to the end
  };
  void OnDamage(StackId launch, Damage damage);
  Damage DamageOf(StackId launch) const;

  // `reported` says that the failure is a finding already.
  void OnFailedAllocation(const AllocationEvent& failed, bool reported);
  void OnAllocation(const AllocationEvent& event);
  // The latest allocation that failed for lack of memory, unless it was tried again.
  std::optional<AllocationEvent> UnhandledFailure() const;

  void OnStrayArgument(const StrayArgument& stray);
  std::optional<StrayArgument> StrayArgumentOf(StackId launch) const;

  // Takes a finding about a null or wild pointer, and gives the one to report, if any.
  std::optional<Finding> Trace(Address pointer, Finding finding);

 private:
  static constexpr size_t kMostBadPointers = 1024;

  std::atomic<bool> context_lost_ = false, failure_is_last_ = false, has_kernel_fault_ = false;
  std::atomic<Address> failed_slot_ = 0, empty_slot_ = 0;
  std::atomic<StackId> null_reported_at_ = StackId::kNone;  // since the last allocation

  mutable std::mutex mutex_;
  AllocationEvent failed_allocation_;  // counts while failed_slot_ is set
  CallSite empty_allocation_;          // counts while empty_slot_ is set
  StrayArgument stray_argument_;
  absl::flat_hash_map<StackId, Damage> damage_;
  absl::flat_hash_map<Address, StackId> bad_pointers_;  // where each was first reported
};

}  // namespace cudacheck
