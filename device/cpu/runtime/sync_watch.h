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

namespace cudacheck::cpu::cudart {

using TaskId = uint64_t;

// What the host must leave alone until it has waited for the work.
struct Effect {
  engine::Footprint footprint;
  std::string_view kernel;  // empty for a copy or a set
  StackId stack = StackId::kNone;
};

// Thread-safe. Only the sink's lock is taken after its own, which is never held while the program's
// memory is touched, so the handler of a page fault may take it.
class SyncWatch final : public HostWatch {
 public:
  enum class Watched : uint8_t {
    kNothing,
    kBytes,
    // The work also writes a lone word that the host can read without a fault. The host may be
    // polling that unseen, and so learn that all earlier work is done.
    kBytesAndFlag,
  };

  explicit SyncWatch(GapSink& sink) : sink_(sink) {}

  // Only memory that has its pages to itself may be tracked.
  void Track(Range allocation);
  void Forget(Address base);

  Watched Add(TaskId task, const Effect& effect);
  // False if nothing of the task was watched.
  bool Remove(TaskId task);
  // Whether so much is watched that the oldest work should go.
  bool IsFull() const;
  // Tells the user that the check was off `where`, which is a literal.
  void ReportLapse(std::string_view where) const;

  PageFault OnPageFault(const HostAccess& access, ucontext_t& context) override;
  std::optional<UnsyncedAccess> OnSystemCall(const HostAccess& access) override;

 private:
  struct WatchedAllocation {
    WatchedPages pages;
    std::map<TaskId, Effect> uses;
  };

  struct Conflict {
    TaskId task;
    UnsyncedAccess access;
  };

  WatchedAllocation* RegionAt(Address address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Count(WatchedAllocation& region, const Effect& use, int change)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Apply(WatchedAllocation& region) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropUses(WatchedAllocation& region) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool RemoveLocked(TaskId task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static std::optional<Conflict> FindConflict(const WatchedAllocation& region,
                                              const HostAccess& access);

  GapSink& sink_;
  mutable Mutex mutex_;
  std::map<Address, WatchedAllocation> regions_ ABSL_GUARDED_BY(mutex_);
  std::map<TaskId, std::vector<Address>> regions_of_task_ ABSL_GUARDED_BY(mutex_);
  int64_t ranges_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t mappings_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 0;  // grows whenever a page may have been opened
  // Around everything ever tracked, so that most system calls take no lock.
  std::atomic<Address> lowest_ = ~Address{0}, highest_ = 0;
};

}  // namespace cudacheck::cpu::cudart
