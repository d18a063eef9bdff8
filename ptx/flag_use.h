// Tells from its PTX alone whether a kernel may talk with the host or with other kernels while it
// runs. Both functions look at the kernel and at anything that it may call.
#pragma once

namespace cudacheck::ptx {

struct Symbol;

// Whether it has volatile or system-wide accesses to global memory, or a system-wide fence.
bool MaySignalHost(const Symbol& kernel);

// Whether it reads global memory in one of the ways in which flags are polled: by a volatile or
// atomic load, by an atomic that swaps or adds nothing, or by any atomic if it also has a fence.
bool MayWaitForFlag(const Symbol& kernel);

}  // namespace cudacheck::ptx
