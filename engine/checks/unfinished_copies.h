// The part of the race check that knows that asynchronous copies take time.
//
// To the rest of the check, a copy is the loads and stores that its thread makes when it starts it.
// That finds the races with what comes before. This part finds those with what comes after: until a
// thread knows that the copy is done (run/copy_order.h), it must not access the destination, nor
// write to a source in shared memory. That holds for the copying thread too.
//
// A copy may replace one that is pending, since PTX only leaves open which of them wins. Each place
// remembers its latest copy, and a block knows only its own.
#pragma once

#include "engine/run/access_group.h"
#include "engine/run/warp.h"

namespace cudacheck::engine {

// For any access to shared or global memory in a block that follows its copies.
void ObserveCopies(Warp& warp, const Op& op, const AccessGroup& group);

}  // namespace cudacheck::engine
