// Catches the host touching managed or pinned bytes that work uses which it has not waited for.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "device/cpu/runtime/watched_pages.h"
#include "device/device.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

using TaskId = uint64_t;

// Pages are protected; an access to other bytes of such a page is let through by single-stepping.
// Thread-safe. Its lock is a leaf, and is never held while the program's memory is touched, so the
// handler of a page fault may take it.
class SyncWatch final : public HostWatch {
 public:
  SyncWatch();

  // Only memory that has its pages to itself may be tracked.
  void Track(Range allocation);
  void Forget(Address base);

  // False if the work uses no tracked memory. `kernel` is empty for a copy or a set.
  bool Add(TaskId task, const engine::Footprint& footprint, std::string_view kernel, StackId stack);
  void Remove(TaskId task);
  // Whether so much is watched that the oldest work should go.
  bool IsFull() const;

  PageFault OnPageFault(const HostAccess& access, ucontext_t& context) override;
  bool OnTrap(ucontext_t& context) override;
  std::optional<UnsyncedAccess> OnSystemCall(const HostAccess& access) override;

 private:
  struct Use {
    engine::Footprint bytes;
    std::string_view kernel;
    StackId stack = StackId::kNone;
  };
  struct WatchedAllocation {
    WatchedPages pages;
    std::map<TaskId, Use> uses;
  };

  struct Conflict {
    TaskId task;
    UnsyncedAccess access;
  };

  WatchedAllocation* RegionAt(Address address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Count(WatchedAllocation& region, const Use& use, int change)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropUses(WatchedAllocation& region) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveLocked(TaskId task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static std::optional<Conflict> FindConflict(const WatchedAllocation& region,
                                              const HostAccess& access);

  mutable Mutex mutex_;
  std::map<Address, WatchedAllocation> regions_ ABSL_GUARDED_BY(mutex_);
  std::map<TaskId, std::vector<Address>> regions_of_task_ ABSL_GUARDED_BY(mutex_);
  int64_t ranges_ ABSL_GUARDED_BY(mutex_) = 0, stretches_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t step_credit_ ABSL_GUARDED_BY(mutex_);
  const bool can_step_;
  uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 0;  // grows whenever a page may have been opened
  // Around everything ever tracked, so that most system calls take no lock.
  std::atomic<Address> lowest_ = ~Address{0}, highest_ = 0;
};

}  // namespace cudacheck::cpu::cudart
