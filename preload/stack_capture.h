// The program's stack, by libunwind.
#pragma once

#include <ucontext.h>

#include <optional>

#include "base/stack_depot.h"

namespace cudacheck {

// The frames from `caller`, a return address on this thread's stack, outwards.
StackId CaptureStack(StackDepot& stacks, Address caller);
// The frames of the code that a signal interrupted; from `caller` outwards unless that is 0.
StackId CaptureInterruptedStack(StackDepot& stacks, ucontext_t& context, Address caller);

// If the range starts in a frame of this thread and leaves it: the part inside that frame.
std::optional<Range> FindOverrunFrame(Range range);

}  // namespace cudacheck
