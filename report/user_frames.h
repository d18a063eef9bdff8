// Tells the user's frames from those of CUDA's stubs, the toolkit's headers and libc's start-up.
#pragma once

#include <string_view>
#include <vector>

#include "report/records.h"

namespace cudacheck::report {

// The user's frames; if there are none, the others, marked as foreign. `kernel` names the kernel
// that this stack launched, if that is known: its host wrapper has the same name.
std::vector<FrameRecord> UserFrames(std::vector<FrameRecord> frames, std::string_view kernel = "");

// Whether a header-only library made the allocation with this stack for a pool of its own, which it
// may keep after the program has given the blocks back.
bool IsLibraryPool(const std::vector<FrameRecord>& frames);

}  // namespace cudacheck::report
