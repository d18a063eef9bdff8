// Decides what of a rehearsal would also happen on the GPU.
//
// Bytes that could not be read count as undefined, so the engine says when one of them decides a
// branch or forms an address. Until then, the kernel makes the same accesses whatever they hold.
#pragma once

#include <vector>

#include "engine/run_result.h"
#include "operations/device_events.h"

namespace cudacheck::gpu {

// Whether the value comes from memory that the kernel itself should have written.
inline bool IsKernelsOwn(const UndefinedOrigin& origin) {
  return origin.space == Space::kShared || origin.space == Space::kLocal;
}

// False if the rehearsal may have gone another way than the kernel will. That includes a bad
// access, which the kernel's twin reports, or which only looks bad for lack of an allocation.
bool KeptToKernelsPath(const std::vector<KernelFault>& faults);

// For a fault of a rehearsal that kept to the path.
bool IsCertain(const KernelFault& fault, bool has_unknown_bytes);

}  // namespace cudacheck::gpu
