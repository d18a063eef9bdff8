// Host code that touches what it must not: host-deref, use-after-free and missing-sync.
#pragma once

#include <optional>

#include "analyzer/checks/transfer.h"
#include "analyzer/host_events.h"

namespace cudacheck {

// Empty if the fault has nothing to do with CUDA.
std::optional<Finding> CheckHostFault(const HostFault& fault, StackId stack, const Place& place);
Finding Judge(const UnsyncedAccess& access, StackId stack, const Place& place);

// For a write that no page fault showed. It is looked for at the free, or at the program's end.
Finding ExplainWriteBehind(const Allocation& allocation, Range written);

}  // namespace cudacheck
