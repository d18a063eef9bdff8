// The stand-in libcuda.so.1 lets programs that were linked with -lcuda load without a driver.
#pragma once

namespace cudacheck::stand_in {

// Whether a loaded module was linked with the driver. Others only look for one, as the runtime and
// MPI libraries do, and are told that there is no GPU.
bool IsLinked();

}  // namespace cudacheck::stand_in
