// The C library's heap: its blocks' sizes, and CUDA memory that is handed to free.
#pragma once

#include <optional>

#include "operations/device_events.h"

namespace cudacheck {

// Until this is called, malloc and free only pass through.
void WatchHostHeap();

// From now on a block may also be under cudaHostRegister, which makes free slower.
void WatchRegisteredMemory();

// Knows the blocks made since then, if the allocator is glibc's.
std::optional<Range> FindHeapBlock(Address address);

}  // namespace cudacheck
