// Chooses the work whose footprint is worth its cost. Most mistakes in the order of work show in
// the first rounds of a loop, so where footprints are dear, only the first work from each place has
// one.
#pragma once

#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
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
    return Visit(place) <= (may_have_rivals ? kWithRivals : kAlone) ? Coverage::kSample
                                                                    : Coverage::kHostVisible;
  }

  // On a GPU, protecting a copy's pages takes as long as the copy.
  bool WatchesCopy(StackId stack) {
    constexpr uint32_t kCopies = 16;
    return Visit({stack, nullptr}) <= kCopies;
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
  // Counts from 1.
  uint64_t Visit(Place place) {
    const MutexLock lock(mutex_);
    return ++visits_[place];
  }

  Mutex mutex_;
  absl::flat_hash_map<Place, uint64_t> visits_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<const void*> without_flags_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::order
