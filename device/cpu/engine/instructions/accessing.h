// What the handlers of loads, stores and atomics share.
#pragma once

#include "device/cpu/engine/checks/bounds.h"
#include "device/cpu/engine/run/launch_state.h"

namespace cudacheck::cpu {

// Calls `Visit` for each group of lanes that reach one object. Faulty lanes are reported and left
// out.
template <bool kShared, void (*Visit)(Warp&, const Op&, const AccessGroup&)>
const Op* ForEachGroup(Warp& warp, const Op* op) {
  AccessGroup group;
  LaneMask left = TakeAll<kShared>(warp, *op, group) ? 0 : warp.active;
  for (bool whole = left == 0; whole || left != 0; whole = false) {
    if (!whole) TakeGroup(warp, *op, left, group);
    if (group.lanes != 0) Visit(warp, *op, group);
  }
  return op + 1;
}

inline bool ChecksGlobalRaces(const LaunchState& launch, const AccessGroup& group) {
  return group.space == Space::kGlobal && launch.options.detect_races &&
         GlobalRaces::Matters(launch.UsesOf(*group.object));
}

// For a store, which this carries out, or an atomic, which has no payload.
[[gnu::always_inline]] inline void CheckWrite(Warp& warp, const Op& op, const AccessGroup& group,
                                              const Payload* payload) {
  LaunchState& launch = *warp.launch;
  if (group.object->host_visible) launch.footprint.Record(group, true);
  if (group.space == Space::kShared && launch.options.detect_races) {
    warp.block->shared_races.OnWrite(warp, op, group, payload);
  } else if (ChecksGlobalRaces(launch, group)) {
    launch.global_races.OnAccess(warp, op, group, payload);
  } else if (payload != nullptr) {
    Commit(group, *payload);
  }
}

// The thread has read something that may tell it of another's progress.
inline void NotePoll(Warp& warp, const AccessGroup& group) {
  std::atomic_thread_fence(std::memory_order_acquire);
  warp.Poll();
  warp.block->Acquire(warp);
  if (group.object->host_visible && !warp.launch->polls_host_memory) {
    warp.launch->polls_host_memory = true;
  }
}

}  // namespace cudacheck::cpu
