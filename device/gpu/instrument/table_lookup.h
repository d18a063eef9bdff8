// The code that finds a pointer's bounds in the table of allocations. TableSlot has the layout.
#pragma once

#include <string>

#include "device/gpu/instrument/code.h"

namespace cudacheck::gpu {

// `launch` holds the LaunchWord. This calls kFindRoutine, which answers for any pointer.
void SearchTable(const TableSearch& search, const std::string& launch, Emitter& emitter);
void SearchTableIf(const std::string& doubt, const TableSearch& search, const std::string& launch,
                   Emitter& emitter);

// Follows the pointer's cell, without a branch or a call. If that does not lead to a live object
// that holds the pointer, the last step's doubt leaves the search to the slow copy.
void LookUpInline(const TableSearch& search, const std::string& launch, bool has_cache_hints,
                  Emitter& emitter);

}  // namespace cudacheck::gpu
