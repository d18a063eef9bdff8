#include "engine/run/origin_log.h"

#include "engine/run/block.h"
#include "engine/run/fault_log.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {

uint16_t OriginLog::NumberOf(Warp& warp, const Op& op, const AccessGroup& group, int lane) {
  // Past this many, an op gets one number for all objects. Else a program that allocates in a loop
  // would use up the numbers that other ops need.
  constexpr size_t kMostWithObjects = 16384;
  LaunchState& launch = *warp.launch;
  const MutexLock lock(mutex_);
  std::tuple key(launch.code.serial, &op, warp.activation()->chain, group.object->serial);
  if (entries_.size() >= kMostWithObjects && !entries_.contains(key)) {
    key = {launch.code.serial, &op, 0, 0};
  }
  const auto [found, is_new] = entries_.try_emplace(key);
  Entry& entry = found->second;
  const std::pair thread(warp.block->index(), warp.Thread(lane));
  if (is_new) entry = {launch.memory.origins().Add(), launch.serial};
  entry.last_launch = launch.serial;
  if (entry.number != 0 &&
      (is_new || (entry.first_launch == launch.serial && thread < entry.first_thread))) {
    entry.first_thread = thread;
    launch.memory.origins().Describe(
        entry.number, {launch.faults.SiteOf(warp, op, lane), group.space, group.AddressOf(lane),
                       DescribeObject(warp, *group.object, group.space)});
  }
  return entry.number;
}

void OriginLog::ExplainThoseOf(const LaunchState& launch) {
  const MutexLock lock(mutex_);
  for (const auto& [key, entry] : entries_) {
    if (entry.last_launch == launch.serial && entry.number != 0) {
      launch.memory.origins().Explain(entry.number);
    }
  }
}

}  // namespace cudacheck::engine
