// The checker's signal handlers, which stay in front of the program's own.
#pragma once

namespace cudacheck {

// Called once, at the first CUDA call. Until then sigaction and signal only pass through.
void WatchSignals();

}  // namespace cudacheck
