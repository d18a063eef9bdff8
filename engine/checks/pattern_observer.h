// The race check's short cut for weak accesses to global memory whose lanes lie close together, but
// do not fill whole lines: rows of any length, some of a warp's lanes, the colours of pixels.
//
// It takes all lanes in a line at once. They join the plane's run if they fit it, and else the
// line's list (run/line_lists.h).
#pragma once

#include "engine/checks/observed_access.h"

namespace cudacheck::engine {

// The bytes from one lane to the next, if the first lanes suggest a stride that is short enough.
// Else 0.
int32_t ShortStrideOf(const AccessGroup& group);

// Records the lanes that can race with nothing, and carries their stores out. It is fast where most
// lie `stride` apart.
LanesObserved ObservePatterns(const ObservedAccess& access, int32_t stride);

}  // namespace cudacheck::engine
