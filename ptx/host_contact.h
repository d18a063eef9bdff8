// Tells from its PTX alone whether a kernel may communicate with the host while it runs.
#pragma once

#include <cstdint>

namespace cudacheck::ptx {

struct Symbol;

enum class HostContact : uint8_t {
  kNone,
  // It has device-wide atomics or ordered loads. It could wait for the host's flag with those, but
  // most kernels use them only among their own threads.
  kUnlikely,
  kLikely,  // it has volatile or system-wide accesses, or a system-wide fence
};

// Covers all that the kernel may call.
HostContact HostContactOf(const Symbol& kernel);

}  // namespace cudacheck::ptx
