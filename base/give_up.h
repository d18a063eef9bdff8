// Ends a run that the checker cannot see through, from anywhere and under any lock.
#pragma once

#include <string_view>

namespace cudacheck {

// Tells the witness, or else stderr, and ends the process with kIncompleteStatus.
// Async-signal-safe, if the witness is.
[[noreturn]] void GiveUp(std::string_view cause, std::string_view way_out);

// The witness puts the cause on record. The thread may hold any lock, so a witness that has not
// returned after some seconds is abandoned.
void SetWitness(void (*witness)(std::string_view cause, std::string_view way_out));

}  // namespace cudacheck
