// Chooses the work whose footprint is worth its cost. Most mistakes in the order of work show in
// the first rounds of a loop, so where footprints are dear, only the first work from each place has
// one.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "base/mutex.h"
#include "operations/device_events.h"

namespace cudacheck::order {

// Thread-safe. Its lock is a leaf.
class Sampling {
 public:
  // A call's stack, and the kernel or graph that it launches.
  using Place = std::pair<StackId, const void*>;

  Coverage ForLaunch(Place place, bool may_have_rivals, bool device_sees_every_access) {
    if (may_have_rivals && device_sees_every_access) return Coverage::kEverything;
    // Two or four buffers that streams take by turns come round again within so many launches.
    constexpr uint32_t kAlone = 3, kWithRivals = 9;
    return IsAmongFirst(place, may_have_rivals ? kWithRivals : kAlone) ? Coverage::kSample
                                                                       : Coverage::kHostVisible;
  }

  // On a GPU, protecting a copy's pages takes as long as the copy.
  bool WatchesCopy(StackId stack) {
    constexpr uint32_t kCopies = 16;
    return IsAmongFirst({stack, nullptr}, kCopies);
  }

  // A footprint has shown that the kernel writes no lone word in the host's reach.
  void NoteSetsNoFlag(const void* kernel) {
    const MutexLock lock(mutex_);
    without_flags_.insert(kernel);
  }
  bool MaySetFlag(const void* kernel) {
    const MutexLock lock(mutex_);
    return !without_flags_.contains(kernel);
  }

 private:
  bool IsAmongFirst(Place place, uint32_t count) {
    const size_t hash = absl::HashOf(place, count);
    std::atomic<size_t>& recent = exhausted_[hash % exhausted_.size()];
    if (recent.load(std::memory_order_relaxed) == hash) return false;
    const MutexLock lock(mutex_);
    uint32_t& visits = visits_[place];
    if (visits >= count) recent.store(hash, std::memory_order_relaxed);
    return visits < count && ++visits != 0;
  }

  // Hashes of places that have had their turns, which spare a loop the lock.
  std::array<std::atomic<size_t>, 64> exhausted_{};
  Mutex mutex_;
  absl::flat_hash_map<Place, uint32_t> visits_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<const void*> without_flags_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::order
