// What the handlers of loads, stores and atomics share: they find the objects that their lanes
// reach, and show each access to the checks.
#pragma once

#include <utility>

#include "engine/checks/bounds.h"
#include "engine/checks/global_races.h"
#include "engine/checks/shared_races.h"
#include "engine/code/dispatch.h"
#include "engine/decode/builder.h"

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

// VisitGroups as a handler, with the usual case of a single group inline.
template <Space kSpace, GroupVisitor Visit, uint32_t kBytes = 0>
const Op* ForEachGroup(Warp& warp, const Op* op) {
  AccessGroup group;
  if (TakeAll<kSpace, kBytes>(warp, *op, group)) {
    if (kSpace == Space::kGlobal && group.contiguous) Prefetch(warp, op, group);
    Visit(warp, *op, group);
  } else {
    VisitGroups(warp, *op, Visit);
  }
  return op + 1;
}

// Of a shared or a generic address.
template <GroupVisitor Visit, uint32_t kBytes = 0>
Handler AccessHandler(const Location& location) {
  return location.kind == Location::Kind::kShared
             ? Vectorised<ForEachGroup<Space::kShared, Visit, kBytes>>()
             : Vectorised<ForEachGroup<Space::kGlobal, Visit, kBytes>>();
}

inline bool IsRefused(Warp& warp, const Op& op, const AccessGroup& group) {
  return group.object->may_refuse_writes && RefuseWrite(warp, op, group);
}

// Stores the group's lanes of `values`, which holds the bytes of all 32, one lane after the other.
template <uint32_t kBytes>
[[gnu::always_inline]] inline void StoreLanes(const AccessGroup& group, const std::byte* values) {
  const uint32_t bytes = SizeOf<kBytes>(group);
  std::byte* const data = group.object->data;
  if (group.contiguous) {
    std::byte* const first = data + group.offsets[0];
    for (uint32_t done = 0; done < kLanes * bytes; done += 32)
      std::memcpy(first + done, values + done, 32);
    return;
  }
  for (const int lane : Lanes(group.lanes))
    CopyElement(data + group.offsets[lane], values + lane * bytes, bytes);
}

// Shows an access to an observer of the race check, and stores `values` meanwhile. They are null
// for a load or an atomic, which move their bytes themselves.
template <template <uint32_t> class Observer, uint32_t kBytes>
[[gnu::noinline, gnu::flatten]] void ObserveSized(Warp& warp, const Op& op,
                                                  const AccessGroup& group,
                                                  const std::byte* values) {
  Observer<kBytes> observer(warp, op, group);
  if (observer.BeforeRow(values)) {
    if (values != nullptr) StoreLanes<kBytes>(group, values);
    return observer.AfterRow();
  }
  const uint32_t bytes = SizeOf<kBytes>(group);
  for (const int lane : Lanes(group.lanes)) {
    const std::byte* const stored = values != nullptr ? values + lane * bytes : nullptr;
    observer.BeforeLane(lane, stored);
    if (stored != nullptr) CopyElement(group.At(lane), stored, bytes);
    observer.AfterLane(lane);
  }
}

template <template <uint32_t> class Observer>
void Observe(Warp& warp, const Op& op, const AccessGroup& group, const std::byte* values) {
  if (group.bytes == 4) return ObserveSized<Observer, 4>(warp, op, group, values);
  if (group.bytes == 1) return ObserveSized<Observer, 1>(warp, op, group, values);
  if (group.bytes == 8) return ObserveSized<Observer, 8>(warp, op, group, values);
  if (group.bytes == 16) return ObserveSized<Observer, 16>(warp, op, group, values);
  ObserveSized<Observer, 0>(warp, op, group, values);
}

// Tells the checks of a store, which this carries out, or of an atomic, whose `values` are null.
[[gnu::always_inline]] inline void Write(Warp& warp, const Op& op, const AccessGroup& group,
                                         const std::byte* values) {
  LaunchState& launch = *warp.launch;
  if (group.object->host_visible) launch.footprint.Record(group, group.object->launch.written);
  if (group.space == Space::kShared && launch.settings.detect_races) {
    Observe<SharedWriteObserver>(warp, op, group, values);
  } else if (MayRaceInGlobal(launch, group)) {
    Observe<GlobalRaceObserver>(warp, op, group, values);
  } else if (values != nullptr) {
    group.bytes == 4 ? StoreLanes<4>(group, values) : StoreLanes<0>(group, values);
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
