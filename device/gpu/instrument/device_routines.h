// The PTX functions that instrumented code calls.
#pragma once

#include <string>

namespace cudacheck::gpu {

// (pointer, launch word, 1) -> ObjectBounds
inline constexpr char kFindRoutine[] = "__cudacheck_find";
// (generic address, low, size, note, site * 256 + bytes, launch word, calls) -> whether to go
// ahead. It is the exact check, and records the fault; inline checks only decide whether to ask it.
inline constexpr char kExamineRoutine[] = "__cudacheck_examine";

// They need the links array declared before them.
std::string DeviceRoutines();

}  // namespace cudacheck::gpu
