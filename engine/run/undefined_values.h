// How undefined bits travel through the ops of a warp, in its registers and on its stack. A warp
// pays for this only while it holds some.
#pragma once

#include "engine/run/fault_log.h"
#include "engine/run/warp.h"

namespace cudacheck::engine {

inline RegisterShadows::Key ShadowKeyOf(const Warp& warp, const Op& op, int slot) {
  return RegisterShadows::OfRow(warp.At<std::byte>(op.slots[slot]));
}

inline uint64_t AllBits(Width width) {
  return LowBits(width == Width::kPredicate ? 1 : width == Width::k32 ? 32 : 64);
}

// Runs one op of a tainted warp.
const Op* RunWithUndefinedValues(Warp& warp, const Op* op);

void NoteUndefinedUse(const LanesAt& at, UndefinedUse::Kind kind, Taint taint);
// The lanes use what a shuffle got from an absent lane.
void NoteStrayShuffle(const LanesAt& at, Taint taint);

Undefined UndefinedIn(const Warp& warp, const void* row, int lane);
void SetUndefined(Warp& warp, const void* row, int lane, Undefined value);
LaneMask UndefinedLanesIn(const Warp& warp, const void* row);

// At most eight aligned bytes each.
LaneMask UndefinedLanesInLocal(const Warp& warp, uint64_t offset, uint32_t size);  // or beside them
Undefined UndefinedInLocal(const Warp& warp, int lane, uint64_t offset, uint32_t size);
void SetUndefinedInLocal(Warp& warp, int lane, uint64_t offset, uint32_t size, Undefined value);

// The active lanes return. Their registers and their frame would keep the warp tainted in vain.
void ForgetUndefinedOfCall(Warp& warp);

}  // namespace cudacheck::engine
