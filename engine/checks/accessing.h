// What the handlers of loads, stores and atomics share.
#pragma once

#include <utility>

#include "engine/checks/bounds.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {

using GroupVisitor = void (*)(Warp&, const Op&, const AccessGroup&);

// Calls `visit` for each group of lanes that reach one object. Faulty lanes are reported and left
// out.
[[gnu::noinline]] inline void VisitGroups(Warp& warp, const Op& op, GroupVisitor visit) {
  AccessGroup group;
  for (LaneMask left = warp.active(); left != 0;) {
    TakeGroup(warp, op, left, group);
    if (group.lanes != 0) visit(warp, op, group);
  }
}

// The warp most likely comes back to this op, in a loop or in a later block, one stride further.
inline void Prefetch(Warp& warp, const Op* op, const AccessGroup& group) {
  constexpr uintptr_t kStridesAhead = 2, kLine = 64;
  const auto place = reinterpret_cast<uintptr_t>(group.At(0));
  const size_t entry = reinterpret_cast<uintptr_t>(op) / sizeof(Op) % warp.last_accessed.size();
  const uintptr_t stride = place - std::exchange(warp.last_accessed[entry], place);
  for (const uintptr_t line : {uintptr_t{0}, kLine}) {
    __builtin_prefetch(reinterpret_cast<const void*>(place + kStridesAhead * stride + line));
  }
}

// The same as a handler, with the usual case of one group inline.
template <bool kShared, GroupVisitor Visit, uint32_t kBytes = 0>
const Op* ForEachGroup(Warp& warp, const Op* op) {
  AccessGroup group;
  if (TakeAll<kShared, kBytes>(warp, *op, group)) {
    if (!kShared && group.contiguous) Prefetch(warp, op, group);
    Visit(warp, *op, group);
  } else {
    VisitGroups(warp, *op, Visit);
  }
  return op + 1;
}

inline bool IsRefused(Warp& warp, const Op& op, const AccessGroup& group) {
  return group.object->may_refuse_writes && RefuseWrite(warp, op, group);
}

inline bool ChecksGlobalRaces(const LaunchState& launch, const AccessGroup& group) {
  return group.space == Space::kGlobal && launch.settings.detect_races &&
         GlobalRaces::Matters(launch.UsesOf(*group.object));
}

// For a store, which this carries out, or an atomic, which has no payload.
[[gnu::always_inline]] inline void CheckWrite(Warp& warp, const Op& op, const AccessGroup& group,
                                              const Payload* payload) {
  LaunchState& launch = *warp.launch;
  if (group.object->host_visible) launch.footprint.Record(group, true);
  if (group.space == Space::kShared && launch.settings.detect_races) {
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

}  // namespace cudacheck::engine
