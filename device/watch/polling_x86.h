// Tells a loop that waits for a flag from a read of a result, by the machine code around the read.
#pragma once

#include <ucontext.h>

#include "base/stack_depot.h"

namespace cudacheck {

// Whether the interrupted read of `address` can lead into a loop that reads it again and again, and
// otherwise only uses local variables, reads globals and calls shared libraries (to sleep, say).
bool IsPolling(const ucontext_t& context, Address address);

}  // namespace cudacheck
