// A random program as data, which the oracle judges and the executor runs.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace random_order {

constexpr size_t kPage = 4096;
constexpr size_t kBufferBytes = 3 * kPage;

// Buffers, streams and events are numbered slots, whose objects may be replaced along the way.
enum class Memory { kDevice, kPinned, kManaged, kStreamOrdered };
constexpr Memory kBuffers[] = {Memory::kDevice,        Memory::kDevice,       Memory::kPinned,
                               Memory::kPinned,        Memory::kManaged,      Memory::kManaged,
                               Memory::kStreamOrdered, Memory::kStreamOrdered};
constexpr int kBufferCount = 8, kLastingBuffers = 6;
constexpr int kLegacy = 0, kPerThread = 1, kFirstCreatedStream = 2, kStreamCount = 7;
// Graphs name only the later events, which are therefore never destroyed.
constexpr int kFirstGraphEvent = 3, kEventCount = 6;
constexpr int kSiteCount = 128;

inline bool HostCanTouch(int buffer) {
  return kBuffers[buffer] == Memory::kPinned || kBuffers[buffer] == Memory::kManaged;
}
inline bool StartsBlocking(int stream) { return stream < 4; }

enum class Mode { kRead, kWrite, kAtomic };

// `rows` runs of `width` bytes, which start `pitch` bytes apart.
struct Access {
  int buffer = 0;
  Mode mode = Mode::kRead;
  size_t offset = 0, width = 0, pitch = 0, rows = 1;
};

enum class Kind {
  kKernel,
  kCopy,  // its accesses are the destination and then the source
  kSet,
  kAllocate,
  kFree,
  kHostAccess,
  kHostFunction,
  kRecord,
  kWait,
  kEmptyNode,
  kChildGraph,
  kInstantiate,
  kLaunchGraph,
  kSyncStream,
  kPollStream,
  kSyncEvent,
  kPollEvent,
  kSyncDevice,
  kMallocAndFree,
  kFreeNull,
  kReplaceStream,
  kReplaceEvent,
};

// A call of the host, or a node of a graph.
struct Step {
  Kind kind = Kind::kEmptyNode;
  int stream = kLegacy;
  int event = 0;
  int graph = 0;
  // A copy or set without Async, or a new stream that is tied to the legacy stream.
  bool blocking = false;
  Memory memory = Memory::kDevice;  // of kMallocAndFree
  int blocks = 1;
  std::vector<Access> accesses;
  int site = -1;                  // names a step that has accesses in the checker's findings
  std::vector<int> dependencies;  // earlier nodes of the same graph
};

struct Graph {
  // If there are any, the nodes are captured in these streams. The first begins the capture.
  std::vector<int> captured_in;
  std::vector<Step> nodes;
};

struct Program {
  std::vector<Graph> graphs;
  std::vector<Step> steps;
};

std::string Describe(const Step& step, const Program& program);

}  // namespace random_order
