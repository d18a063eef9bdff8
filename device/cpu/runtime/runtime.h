// The state of the emulated runtime, which the calls in api/ work on.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <memory>
#include <mutex>
#include <string>

#include "device/cpu/runtime/allocations.h"
#include "device/cpu/runtime/executor.h"
#include "device/cpu/runtime/graphs.h"
#include "device/cpu/runtime/handle_table.h"
#include "device/cpu/runtime/modules.h"
#include "device/cpu/runtime/scheduler.h"
#include "device/cpu/runtime/streams.h"
#include "device/cpu/runtime/sync_watch.h"
#include "device/device.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

// What the program may set and read back, and what changes nothing on a CPU.
struct Settings {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache_config = cudaFuncCachePreferNone;
  std::array<size_t, 7> limits{0, 8650752, 0, 2, 2048, 64, 0};  // by cudaLimit
};

struct Pools {
  HandleTable<cudaMemPool_t, Pool> table;
  cudaMemPool_t default_pool = table.Add(std::make_shared<Pool>());
  cudaMemPool_t current = default_pool;
};

// Lock order: `mutex`, then the device's memory, then the observer and the sink. `watch` and
// `memory` have locks of their own; all else needs `mutex`.
struct Runtime {
  Runtime(const DeviceContext& context, std::unique_ptr<engine::DeviceMemory> memory);

  // Runs the work in the stream's order, or records it if the stream is being captured.
  cudaError_t Submit(cudaStream_t stream, Work work);
  // The same, for a call that returns only when the work is done.
  cudaError_t SubmitAndWait(cudaStream_t stream, Work work);
  void Capture(Stream& stream, Action action);

  // Also frees the memory that only this graph could still use.
  void DestroyGraph(cudaGraph_t graph);

  cudaError_t RecordEvent(Event& event, Stream& stream);

  // Waiting is also how the program learns that a kernel has failed.
  cudaError_t Await(const Frontier& frontier);
  cudaError_t AwaitDevice();
  // A kernel's failure that the program has been told of. Every later call repeats it.
  cudaError_t StickyError() const { return fault_seen ? executor.fault() : cudaSuccess; }

  void Reset();

  // Reports that `feature` cannot be run here, and gives the status for the program.
  cudaError_t Unsupported(const std::string& feature);

  const DeviceContext context;
  std::mutex mutex;
  const std::unique_ptr<engine::DeviceMemory> memory;
  const std::unique_ptr<engine::Engine> engine;
  SyncWatch watch;
  Allocations allocations;
  Modules modules;
  Executor executor;
  Scheduler scheduler;
  Streams streams;
  HandleTable<cudaEvent_t, Event> events;
  Pools pools;
  Graphs graphs;
  Settings settings;
  bool fault_seen = false;
};

}  // namespace cudacheck::cpu::cudart
