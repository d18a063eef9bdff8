// Records the bytes of host-visible memory that a launch touches.
#pragma once

#include <mutex>
#include <vector>

#include "device/cpu/engine/engine.h"
#include "device/cpu/engine/run/access_group.h"

namespace cudacheck::cpu {

class FootprintRecorder {
 public:
  // Thread-safe.
  void Record(const AccessGroup& group, bool writes);
  // Appends the ranges, and leaves the objects ready for the next launch.
  void Finish(Footprint& footprint);

 private:
  std::mutex mutex_;
  std::vector<Object*> objects_;
};

// Sorts the ranges and joins those that touch.
void MergeRanges(std::vector<Range>& ranges);

}  // namespace cudacheck::cpu
