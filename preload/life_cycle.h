// How the checker learns of the process's start and end.
#pragma once

namespace cudacheck {

// For work on the way out that could wait for a lock which will never be released: ends the
// process with `status` if it is still there in some seconds.
void ExitWithin(int status);

[[noreturn]] void ExitNow(int status);

}  // namespace cudacheck
