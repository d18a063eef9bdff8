// A piece of work in a stream or a graph, as the order sees it, and a race between two.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "analyzer/order/lanes.h"
#include "operations/footprint.h"

namespace cudacheck::order {

// Stream 0 has been resolved.
struct StreamRef {
  cudaStream_t handle = cudaStreamLegacy;
  int device = 0;       // tells legacy and per-thread streams apart
  uint64_t thread = 0;  // tells per-thread streams apart
};

struct WorkName {
  enum class Kind : uint8_t { kOther, kKernel, kCopy, kFill, kAllocation, kFree };

  Kind kind = Kind::kOther;
  bool is_synchronous = false;  // its call takes no stream
  StackId stack = StackId::kNone;
  std::string_view name;  // of the kernel, mangled, or of the call; empty for a graph's other nodes
};

struct AllocationUse {
  uint64_t allocation = 0;  // its id
  bool is_host_visible = false;
  MemoryUse use;
};

enum class HostWaits : uint8_t { kNo, kForEarlierWork, kForAll };

struct Work {
  WorkName name;
  absl::InlinedVector<AllocationUse, 2> uses;
  cudaEvent_t awaits = nullptr, records = nullptr;
  HostWaits host_waits = HostWaits::kNo;
  bool is_partial = false;    // as in WorkEffect
  bool is_watched = true;     // its uses are to be kept from the host
  bool is_waiter = false;     // see Lanes
  bool tells_host = false;    // it may say how far it is, so it and all before it are excused
  bool may_set_flag = false;  // it may write a word that the host polls, and that `uses` lacks

  bool IsPlain() const {
    return uses.empty() && awaits == nullptr && records == nullptr && !is_waiter && !tells_host &&
           !may_set_flag;
  }
};

// Work that has been submitted.
struct PlacedWork {
  WorkName name;
  Position position;
  LaneName lane;
  WorkId graph_launch = 0;  // of a node
};

// What the program has done with events that would have ordered the two, had it done a little more.
enum class NearMiss : uint8_t {
  kNone,
  kNotAwaited,     // an event is recorded behind the earlier work
  kAwaitedEarly,   // the later stream waited for that event before it was recorded
  kRecordedEarly,  // the later stream waited for an event that was recorded before the work
};

struct Race {
  PlacedWork earlier, later;
  UseKind earlier_use = UseKind::kWrite, later_use = UseKind::kWrite;
  uint64_t allocation = 0;
  Range bytes;       // the first stretch that both touch
  WorkId epoch = 0;  // it changes when the host waits for either lane
  NearMiss near_miss = NearMiss::kNone;
};

}  // namespace cudacheck::order
