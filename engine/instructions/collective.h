// Instructions in which the lanes of a warp meet.
#pragma once

#include "engine/run/warp.h"

namespace cudacheck::engine {

// Lets those waiting lanes go on whose partners have all arrived or exited. If there are none and
// `or_else_all`, the partners will never come: that is reported, and all go on. True if any do.
bool CompleteCollectives(Warp& warp, bool or_else_all);

}  // namespace cudacheck::engine
