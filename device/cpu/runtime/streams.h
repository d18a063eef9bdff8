// Streams and events: the order among them, and their capture into graphs.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "device/cpu/runtime/graphs.h"
#include "device/cpu/runtime/handle_table.h"
#include "device/cpu/runtime/scheduler.h"

namespace cudacheck::cpu::cudart {

struct Stream;

struct Capture {
  uint64_t id = 0;
  cudaGraph_t graph = nullptr;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread;
  std::vector<std::shared_ptr<Stream>> streams;  // the first began it; empty once it has ended
  bool invalidated = false;
  bool owns_graph = true;

  cudaError_t Invalidate(cudaError_t status) {
    invalidated = true;
    return status;
  }
};

// A place in a stream that is being captured.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<cudaGraphNode_t> tails;  // what the next node depends on
  std::vector<EdgeData> edge_data;     // lent out by cudaStreamGetCaptureInfo

  void AddTails(std::span<const cudaGraphNode_t> nodes);
};

struct Stream : std::enable_shared_from_this<Stream> {
  unsigned flags = cudaStreamDefault;
  int priority = 0;
  int device = 0;
  uint64_t id = 0;
  Frontier frontier;
  CapturePoint point;
  std::map<int, std::array<std::byte, 32>> attributes;  // hints, kept only to be read back

  bool IsBlocking() const { return (flags & cudaStreamNonBlocking) == 0; }
};

struct Event {
  unsigned flags = cudaEventDefault;
  int device = 0;
  Frontier frontier;
  CapturePoint point;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;  // null until it is recorded
};

// The caller holds the runtime's lock.
class Streams {
 public:
  Streams(Scheduler& scheduler, int devices);

  // On the thread's current card.
  cudaStream_t Create(unsigned flags, int priority);
  bool Destroy(cudaStream_t handle);
  void DestroyAllOf(int device);

  // Null for a bad handle. Stream 0 must have been resolved. The default streams are those of the
  // thread's current card.
  std::shared_ptr<Stream> Find(cudaStream_t handle);
  bool IsLegacy(const Stream& stream) const {
    return &stream == cards_[stream.device].legacy.get();
  }

  // What the stream's next work must wait for: the legacy stream and the blocking streams of a card
  // wait for each other.
  Frontier& Order(Stream& stream);

  void BeginCapture(Stream& stream, cudaGraph_t graph, cudaStreamCaptureMode mode);
  void EndCapture(Capture& capture);
  // The captures that using the card's legacy stream would reach.
  bool HasBlockingCapture(int device) const;
  bool IsCapturedInto(cudaGraph_t graph) const;

  // These give the status of a call that is not allowed during a capture, and invalidate that.
  cudaError_t CheckUse(const Stream& stream);
  cudaError_t CheckUnsafeCall();
  cudaError_t CheckDeviceWideWait(int device);

  static cudaStreamCaptureMode& ThreadCaptureMode();

 private:
  struct CardStreams {
    std::shared_ptr<Stream> legacy;
    // A later thread that gets the same id takes the stream over, which keeps this small.
    absl::flat_hash_map<std::thread::id, std::shared_ptr<Stream>, std::hash<std::thread::id>>
        per_thread;
    absl::flat_hash_set<Stream*> used_since_legacy;
    Frontier of_destroyed;
  };

  std::shared_ptr<Stream> NewStream(unsigned flags, int priority, int device);
  template <typename Predicate>
  cudaError_t InvalidateCaptures(cudaError_t status, Predicate affected);

  Scheduler& scheduler_;
  uint64_t next_id_ = 1;
  std::vector<CardStreams> cards_;
  HandleTable<cudaStream_t, Stream> created_;
  std::vector<std::shared_ptr<Capture>> captures_;
};

}  // namespace cudacheck::cpu::cudart
