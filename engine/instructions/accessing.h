// What the handlers of loads, stores and atomics share: they find the objects that their lanes
// reach, and show each access to the checks.
#pragma once

#include <utility>

#include "engine/checks/bounds.h"
#include "engine/checks/races.h"
#include "engine/code/dispatch.h"
#include "engine/decode/builder.h"

namespace cudacheck::engine {

using GroupVisitor = void (*)(Warp&, const Op&, const AccessGroup&);

// Calls `visit` for each group of these lanes that reach one object. Faulty lanes are reported and
// left out.
[[gnu::noinline]] inline void VisitGroups(Warp& warp, const Op& op, LaneMask left,
                                          GroupVisitor visit) {
  AccessGroup group;
  while (left != 0) {
    TakeGroup(warp, op, left, group);
    if (group.lanes != 0) visit(warp, op, group);
  }
}

// The warp most likely comes back to this op, in a loop or in a later block, one stride further.
// `low` and `high` are where its halves begin.
[[gnu::always_inline]] inline void Prefetch(Warp& warp, const Op* op, const std::byte* low,
                                            const std::byte* high, uint32_t half_bytes) {
  constexpr uintptr_t kStridesAhead = 2, kLine = 64;
  const size_t entry = reinterpret_cast<uintptr_t>(op) / sizeof(Op) % warp.last_accessed.size();
  const uintptr_t stride =
      AddressOf(low) - std::exchange(warp.last_accessed[entry], AddressOf(low));
  for (uint32_t done = 0; done < half_bytes; done += kLine) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(AddressOf(low) + kStridesAhead * stride + done));
    __builtin_prefetch(
        reinterpret_cast<const void*>(AddressOf(high) + kStridesAhead * stride + done));
  }
}

// Lanes in rows of their own mostly move on along them, in a loop or in the next block, and the
// processor follows only a few such streams. Lane 0 tells when they have come to a new cache line.
template <typename Offset>
[[gnu::always_inline]] inline void PrefetchAlongRows(Address base, const Offset* offsets) {
  constexpr uint64_t kLine = 64, kStartOfLine = 8, kShortestRow = 256, kAhead = 2 * kLine;
  const uint64_t pitch = offsets[1] - offsets[0];
  if (offsets[2] - offsets[1] != pitch || pitch < kShortestRow ||
      (base + offsets[0]) % kLine >= kStartOfLine) {
    return;
  }
  for (int lane = 0; lane < kLanes; ++lane)
    __builtin_prefetch(reinterpret_cast<const void*>(base + offsets[lane] + kAhead));
}

// VisitGroups as a handler, with the usual cases inline.
template <Space kSpace, GroupVisitor Visit, uint32_t kBytes = 0>
struct ForEachGroup {
  template <typename Vectors>
  static const Op* Run(Warp& warp, const Op* op) {
    AccessGroup group;
    LaneMask left = warp.active();
    while (TakeAlike<Vectors, kSpace, kBytes>(warp, *op, left, group)) {
      left &= ~group.lanes;
      if (group.space == Space::kGlobal && group.halves == Halves::kContiguous)
        Prefetch(warp, op, group.At(0), group.At(kHalfWarp), kHalfWarp * SizeOf<kBytes>(group));
      if (group.space == Space::kGlobal && group.halves == Halves::kScattered)
        PrefetchAlongRows(AddressOf(group.object->data), group.offsets.data());
      Visit(warp, *op, group);
      if (kSpace == Space::kShared || left == 0) return op + 1;
    }
    VisitGroups(warp, *op, left, Visit);
    return op + 1;
  }
};

// Of a shared or a generic address.
template <GroupVisitor Visit, uint32_t kBytes = 0>
Handler AccessHandler(const Location& location) {
  return location.kind == Location::Kind::kShared
             ? Vectorised<ForEachGroup<Space::kShared, Visit, kBytes>>()
             : Vectorised<ForEachGroup<Space::kGlobal, Visit, kBytes>>();
}

// For the rare forms, which are not worth compiling for each set of vectors.
template <GroupVisitor Visit>
Handler RareAccessHandler(const Location& location) {
  return location.kind == Location::Kind::kShared
             ? ForEachGroup<Space::kShared, Visit>::template Run<PortableVectors>
             : ForEachGroup<Space::kGlobal, Visit>::template Run<PortableVectors>;
}

inline bool IsRefused(Warp& warp, const Op& op, const AccessGroup& group) {
  return group.object->may_refuse_writes && RefuseWrite(warp, op, group);
}

[[gnu::noinline]] inline void RecordAccess(Warp& warp, const Op& op, const AccessGroup& group) {
  LaunchState& launch = *warp.launch;
  if (!group.object->host_visible && --warp.footprint_quota == 0) launch.footprint.NoteGap();
  if (group.object->is_mirror) {
    for (const int lane : Lanes(group.lanes)) {
      if (!group.contiguous || lane == 0 || lane == kLanes - 1)
        launch.memory.mirrors->Fetch(*group.object, group.offsets[lane], group.bytes);
    }
  }
  const AccessInfo& access = op.info->access;
  const KernelInfo& kernel = launch.code.facts.info;
  // The flags of a library's kernel are its own blocks' affair.
  const bool has_flags = !kernel.is_of_library;
  UseKind kind = access.polls && has_flags ? UseKind::kPoll : UseKind::kRead;
  if (access.kind == AccessKind::kAtomic) {
    kind = has_flags && (kernel.may_wait || access.ordering.releases) ? UseKind::kSignal
                                                                      : UseKind::kAtomic;
  } else if (access.kind == AccessKind::kWrite) {
    kind = has_flags && access.ordering.strength != Strength::kWeak ? UseKind::kSignal
                                                                    : UseKind::kWrite;
  }
  launch.footprint.Record(group, kind);
}

// Before any access that is not to local memory touches its bytes.
[[gnu::always_inline]] inline void BeforeAccess(Warp& warp, const Op& op,
                                                const AccessGroup& group) {
  if (group.space != Space::kGlobal) return;
  if (warp.footprint_quota != 0 || group.object->host_visible) [[unlikely]]
    RecordAccess(warp, op, group);
}

// Tells the checks of a store, which this carries out, or of an atomic, whose `values` are null.
template <uint32_t kBytes = 0>
[[gnu::always_inline]] inline void Write(Warp& warp, const Op& op, const AccessGroup& group,
                                         const std::byte* values) {
  if (MayRace(warp, group) && ObserveAccess(warp, op, group, values)) return;
  if (values != nullptr) StoreLanes<kBytes>(group, values);
}

inline void BeforeStrongWrite(Warp& warp, const AccessInfo& access, const AccessGroup& group) {
  if (warp.launch->settings.detect_races)
    warp.block->races.order.OnStrongWrite(warp.index, group, access.ordering);
}

[[gnu::noinline]] inline void AfterStrongRead(Warp& warp, const AccessInfo& access,
                                              const AccessGroup& group) {
  std::atomic_thread_fence(std::memory_order_acquire);
  if (warp.launch->settings.detect_races)
    warp.block->races.order.OnStrongRead(warp.index, group, access);
}

// The thread has read something that may tell it of another's progress.
inline void NotePoll(Warp& warp, const AccessGroup& group) {
  warp.Poll();
  if (group.object->host_visible && !warp.launch->polls_host_memory) {
    warp.launch->polls_host_memory = true;
  }
}

}  // namespace cudacheck::engine
