// The race check, for shared and global memory alike.
//
// The model. Two accesses conflict if different threads make them to the same byte and at least one
// writes. They race unless one happens before the other (run/race_order.h), both are strong (atomic
// or volatile) in a scope that holds both threads, or both store the same value. A thread that has
// stored that value may read it back. race_rules.h says how grave a race is.
//
// Each access is compared with the earlier ones in the shadow (run/race_shadows.h), and then joins
// them. Accesses of different classes never displace each other. Of each class a byte keeps the
// latest, and of those concurrent with it the one whose thread is farthest away: in another block,
// else in another warp. Whatever barriers leave unordered with any access of the class is unordered
// with one of these two, in whichever order the threads ran.
//
// Invariants.
// - The check only observes. It never changes the program's memory or the order of its threads.
// - What it forgets can hide a race, but not invent one.
// - A worker holds a global chunk's lock from the comparison until a store's bytes are in memory.
//   So of two accesses at the same instant, one finds the other, and with its value.
//
// line_observer.h does all this. The rest are short cuts, which leave its verdicts as they are:
// run/shared_traces.h and element_observer.h for shared memory, and run/redundant_accesses.h,
// run_observer.h, pattern_observer.h, stride_observer.h and lane_observer.h for global memory.
#pragma once

#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {

// A global object needs no shadow if the kernel only reads it, only changes it with atomics, only
// marks places in it with one constant, or is proved to give each thread bytes of its own.
inline bool MayRace(const LaunchState& launch, const MemoryObject& object) {
  if (!launch.settings.detect_races) return false;
  const uint8_t uses = launch.UsesOf(object);
  return UsesMayRace(uses) && !launch.KeepsApartIn(object) &&
         !(uses == UseBit(AccessKind::kWrite) && launch.code.stored_constant.is_only_one()) &&
         launch.races.pointees.MayRace(object);
}

inline bool MayRace(const Warp& warp, const AccessGroup& group) {
  if (group.space == Space::kGlobal) return MayRace(*warp.launch, *group.object);
  return group.space == Space::kShared && warp.block->races.shared_may_race;
}

// A store gives the bytes of all 32 lanes as `values`, and is carried out meanwhile. False, with
// nothing done, if a short cut shows that the shadow does not need the access, or if the block has
// used up the epochs that a cell can hold.
bool ObserveAccess(Warp& warp, const Op& op, const AccessGroup& group,
                   const std::byte* values = nullptr);

}  // namespace cudacheck::engine
