// What a piece of device work has done, as far as its order among other work matters.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <vector>

#include "base/byte_runs.h"

namespace cudacheck {

// Numbers all work of a process in the order of its submission, from 1.
using WorkId = uint64_t;

enum class UseKind : uint8_t {
  kRead,
  kWrite,
  kAtomic,  // updates that need no order among themselves
  // By these two a kernel may wait for other work, or tell it to go on.
  kPoll,
  kSignal,
};
inline constexpr size_t kUseKinds = 5;

inline bool Writes(UseKind kind) { return kind != UseKind::kRead && kind != UseKind::kPoll; }
inline bool IsOfFlag(UseKind kind) { return kind == UseKind::kPoll || kind == UseKind::kSignal; }

// The bytes lie in one allocation.
struct MemoryUse {
  UseKind kind = UseKind::kRead;
  ByteRuns bytes;
};

// Bytes that the work certainly touched. It may have touched more.
using Footprint = std::vector<MemoryUse>;

// What a device says of work that it was given. It says nothing of work that has no footprint and
// is ordinary in every other way, nor of the bytes of copies and fills, which the analyzer knows.
struct WorkEffect {
  cudaGraphNode_t node = nullptr;  // in the launch of a graph
  Footprint footprint;
  bool is_partial = false;  // a device that sees every access has left some out of the footprint
  // It may be waiting for the host, or for work that is yet to be submitted, and may tell them how
  // far it is.
  bool is_unfinished = false;
};

}  // namespace cudacheck
