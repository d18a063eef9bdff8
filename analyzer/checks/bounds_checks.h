// Copies and sets that cover the wrong bytes: pitch-mismatch, out-of-bounds, host-out-of-bounds
// and overlapping-copy.
#pragma once

#include <optional>

#include "analyzer/checks/transfer.h"

namespace cudacheck {

bool Fits(const Range& bytes, const Range& object);
// Whether the allocation has as many bytes as the call has elements.
bool LacksSizeof(const Side& side, const Shape& shape);

// `object` is what holds the side's first byte, if that is known.
std::optional<Finding> CheckPitch(const CallSite& call, const Side& side, const Shape& shape,
                                  std::optional<Range> object, uint64_t other_pitch);
std::optional<Finding> CheckBounds(const CallSite& call, const Side& side, const Shape& shape);
Finding ExplainAddressOfHostPointer(const CallSite& call, const Side& side,
                                    const HostObject& behind);
// `behind` is the host object that the word at the side's address points to, if any.
std::optional<Finding> CheckHostBounds(const CallSite& call, const Side& side, const Shape& shape,
                                       const HostObject& object,
                                       const std::optional<HostObject>& behind);
std::optional<Finding> CheckOverlap(const CopyEvent& copy, const Side& destination,
                                    const Side& source);

}  // namespace cudacheck
