// Replaces malloc and its kin, to know each block's size and to catch CUDA memory given to free.
#pragma once

#include <optional>
#include <string_view>

#include "base/range.h"

namespace cudacheck {

// Until this is called, malloc and free only pass through.
void WatchHostHeap();
// If the sizes of some blocks are not known, says which and why, as a Lapse does.
std::optional<std::string_view> UnknownHeapBlocks();

// Call it for every allocation and registration: free and realloc ask the analyzer about addresses
// in such ranges, and spare nearly all others its lock. Lock-free, and it does not allocate.
void WatchCudaMemory(Range range);

// Knows the blocks made since WatchHostHeap, if the allocator is glibc's.
std::optional<Range> FindHeapBlock(Address address);

}  // namespace cudacheck
