// Turns branches around a few accesses into guards, so that their checks can be made together.
#pragma once

#include "device/gpu/instrument/code.h"

namespace cudacheck::gpu {

Code GuardShortBranches(Code code);

}  // namespace cudacheck::gpu
