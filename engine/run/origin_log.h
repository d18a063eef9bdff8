// Gives a number to each load of never-written memory: one for each op and object.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "base/mutex.h"
#include "engine/run/access_group.h"
#include "engine/run/warp.h"

namespace cudacheck::engine {

// Thread-safe.
class OriginLog {
 public:
  // 0 if no number is left.
  uint16_t NumberOf(Warp& warp, const Op& op, const AccessGroup& group, int lane);
  // Another fault of the launch is why its loads found nothing.
  void ExplainThoseOf(const LaunchState& launch);

 private:
  struct Entry {
    uint16_t number = 0;
    uint64_t first_launch = 0, last_launch = 0;
    std::pair<uint64_t, uint32_t> first_thread;
  };

  Mutex mutex_;
  // By kernel, op, calls and object.
  std::map<std::tuple<uint64_t, const Op*, uint64_t, uint64_t>, Entry> entries_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::engine
