// Records the bytes of host-visible memory that a launch touches.
#pragma once

#include <vector>

#include "base/mutex.h"
#include "engine/run/access_group.h"
#include "engine/run_result.h"

namespace cudacheck::engine {

class FootprintRecorder {
 public:
  // `touched` is one of the group's object's. Thread-safe.
  void Record(const AccessGroup& group, TouchedBytes& touched);
  // Appends the ranges, and leaves the objects ready for the next launch. False if there were too
  // many to append them all.
  bool Finish(Footprint& footprint);

 private:
  Mutex mutex_;
  std::vector<MemoryObject*> objects_ ABSL_GUARDED_BY(mutex_);
};

// Sorts the ranges and joins those that touch.
void MergeRanges(Footprint& footprint);

}  // namespace cudacheck::engine
