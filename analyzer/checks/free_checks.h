// Frees that are wrong: double-free, invalid-free, mismatched-free and address-of-pointer.
#pragma once

#include <optional>

#include "analyzer/checks/transfer.h"

namespace cudacheck {

struct FreedPointer {
  Place place;
  Place stored;                      // for host memory: what the word there points to
  std::optional<HostObject> object;  // for host memory
};

bool IsProperFree(const Free& free, const Allocation& allocation);
// Empty if the memory is a library's, of which nothing is known.
std::optional<Finding> ExplainBadFree(const CallSite& call, const Free& free,
                                      const FreedPointer& pointer);

}  // namespace cudacheck
