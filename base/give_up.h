// Ends a run that the checker cannot see through, from anywhere and under any lock.
#pragma once

#include <string_view>

namespace cudacheck {

// The witness puts a broken invariant on record just before the process ends. The failing thread
// may hold any lock, so a witness that has not returned after some seconds is abandoned.
void SetCheckWitness(void (*witness)(std::string_view cause));

}  // namespace cudacheck
