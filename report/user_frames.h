// Tells the user's frames from those of CUDA's stubs, the toolkit's headers and libc's start-up.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/records.h"

namespace cudacheck::report {

// The module of the frames in a kernel that a Python framework has written.
inline constexpr char kFrameworksModule[] = "a framework's own module";

// The user's frames; if there are none, the others, marked as foreign. `kernel` names the kernel
// that this stack launched, if that is known: its host wrapper has the same name.
std::vector<FrameRecord> UserFrames(std::vector<FrameRecord> frames, std::string_view kernel = "");

bool IsForeignModule(std::string_view name);
bool IsForeignFile(const std::string& path);
// The innermost frame that is not foreign, and has a line if any such frame has.
std::vector<FrameRecord>::const_iterator FirstOfUser(const std::vector<FrameRecord>& frames);

// Drops the frames of a library without lines from the inner end of the user's frames, if the
// user's own source has called it. Gives the library's name, or nothing.
std::string DropLibraryFrames(std::vector<FrameRecord>& frames);

// Whether a header-only library made the allocation with this stack for a pool of its own, which it
// may keep after the program has given the blocks back.
bool IsLibraryPool(const std::vector<FrameRecord>& frames);

}  // namespace cudacheck::report
