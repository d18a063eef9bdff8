// Catches the host touching managed or pinned bytes that work uses which it has not waited for.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "device/watch/watched_pages.h"
#include "operations/device_events.h"
#include "operations/gap.h"
#include "operations/pending_watch.h"

namespace cudacheck {

struct HostAccess {
  Range bytes;
  bool is_write = false;
  bool by_program = true;  // else the thread is inside a CUDA call
};

struct PageFault {
  bool handled = false;  // the page was the watch's; the faulting instruction can resume
  std::optional<UnsyncedAccess> unsynced;
  WorkId polled = 0;  // the access waits for a flag that this work sets
};

// Thread-safe. Only the sink's lock is taken after its own, which is never held while the program's
// memory is touched, so the handler of a page fault may take it.
class SyncWatch final : public PendingWatch {
 public:
  explicit SyncWatch(GapSink& sink) : sink_(sink) {}

  // `own` starts with the allocation, and holds nothing else. Only its whole pages are protected.
  void Track(Range allocation, Range own);
  void Forget(Address base);

  Watched Add(WorkId task, const HostVisibleUse& effect) override;
  bool Remove(WorkId task) override;
  bool IsFull() const override;

  // It runs in the signal handler, and is offered every SIGSEGV with SEGV_ACCERR.
  PageFault OnPageFault(const HostAccess& access, ucontext_t& context);
  // A system call is about to make the access, and would fail on a protected page.
  std::optional<UnsyncedAccess> OnSystemCall(const HostAccess& access);

 private:
  struct WatchedAllocation {
    WatchedPages pages;
    std::map<WorkId, HostVisibleUse> uses;
  };

  struct Conflict {
    WorkId task;
    UnsyncedAccess access;
  };

  WatchedAllocation* RegionAt(Address address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Count(WatchedAllocation& region, const HostVisibleUse& use, int change)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Apply(WatchedAllocation& region) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropUses(WatchedAllocation& region) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool RemoveLocked(WorkId task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static std::optional<Conflict> FindConflict(const WatchedAllocation& region,
                                              const HostAccess& access);

  GapSink& sink_;
  mutable Mutex mutex_;
  std::map<Address, WatchedAllocation> regions_ ABSL_GUARDED_BY(mutex_);
  std::map<WorkId, std::vector<Address>> regions_of_task_ ABSL_GUARDED_BY(mutex_);
  int64_t ranges_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t mappings_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 0;  // grows whenever a page may have been opened
  // Around everything ever tracked, so that most system calls take no lock.
  std::atomic<Address> lowest_ = ~Address{0}, highest_ = 0;
};

}  // namespace cudacheck
