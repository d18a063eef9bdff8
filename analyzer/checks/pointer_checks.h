// Pointers that a call cannot use at all: symbol-misuse, address-of-pointer, use-after-free and
// invalid-pointer.
#pragma once

#include <optional>
#include <string>

#include "analyzer/checks/transfer.h"

namespace cudacheck {

std::optional<Finding> CheckStandIn(const CallSite& call, const Side& side);
// `stored` is what the word at the side's address points to.
std::optional<Finding> CheckAddressOfPointer(const CallSite& call, const Side& side,
                                             const Place& stored);
std::optional<Finding> CheckFreed(const CallSite& call, const Side& side);
std::optional<Finding> CheckNullOrWild(const CallSite& call, const Side& side);
std::optional<Finding> CheckKernelHeap(const CallSite& call, const Side& side);
inline constexpr std::string_view kKernelHeapLooksWild =
    "Memory from malloc or new in a kernel looks like this too: only kernels can use that heap.";

// For the launch of a graph whose node was given memory that has been freed since.
Finding ExplainStaleNode(const CallSite& launch, const Operation& node, const Place& place);

// Why the runtime took `symbol` for none. `stored` is what the word there points to.
Finding ExplainBadSymbol(const CallSite& call, const Place& symbol, const Place& stored);

std::string FixForUseAfterFree(const Allocation& allocation);
std::string FixForBadPointer(const Place& place);

// Adds to a finding about a null pointer that an allocation of no bytes may be where it came from.
void BlameEmptyAllocation(const CallSite& allocation, Finding& finding);

}  // namespace cudacheck
