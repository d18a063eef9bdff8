// Tells from its PTX alone whether a kernel may hand results to the host while it runs.
#pragma once

namespace cudacheck::ptx {

struct Symbol;

// Whether the kernel, or anything that it may call, has volatile or system-wide accesses to global
// memory, or a system-wide fence.
bool MaySignalHost(const Symbol& kernel);

}  // namespace cudacheck::ptx
