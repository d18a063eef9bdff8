// Copies and sets that cover the wrong bytes: pitch-mismatch, out-of-bounds, host-out-of-bounds
// and overlapping-copy.
#pragma once

#include <optional>

#include "analyzer/checks/transfer.h"

namespace cudacheck {

// Whether the allocation has as many bytes as the call has elements.
bool LacksSizeof(const Side& side);

// `object` is what holds the side's first byte, if that is known.
std::optional<Finding> CheckPitch(const CallSite& call, const Side& side,
                                  std::optional<Range> object, uint64_t other_pitch);
// For a side that does not fit in its allocation.
Finding ExplainOverrun(const CallSite& call, const Side& side);
Finding ExplainAddressOfHostPointer(const CallSite& call, const Side& side,
                                    const HostObject& stored);
// For one that does not fit in its host object. `stored` is what its first word points to, if any.
Finding ExplainHostOverrun(const CallSite& call, const Side& side, const HostObject& object,
                           const std::optional<HostObject>& stored);
std::optional<Finding> CheckOverlap(const CallSite& call, const Side& destination,
                                    const Side& source);

}  // namespace cudacheck
