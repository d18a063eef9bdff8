// The state of the emulated runtime, which the calls in api/ work on.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "device/cpu/runtime/allocations.h"
#include "device/cpu/runtime/arrays.h"
#include "device/cpu/runtime/contexts.h"
#include "device/cpu/runtime/current_device.h"
#include "device/cpu/runtime/executor.h"
#include "device/cpu/runtime/graphs.h"
#include "device/cpu/runtime/handle_table.h"
#include "device/cpu/runtime/modules.h"
#include "device/cpu/runtime/scheduler.h"
#include "device/cpu/runtime/streams.h"
#include "device/cpu/runtime/virtual_memory.h"
#include "device/device.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

// What the program may set and read back, and what changes nothing on a CPU.
struct Settings {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache_config = cudaFuncCachePreferNone;
  size_t printf_bytes = 8650752;
  size_t sync_depth = 2;
  size_t fetch_granularity = 64;
  size_t persisting_cache_bytes = 0;
};

// What each card has for itself, besides what the runtime's parts keep for it.
struct CardState {
  Settings settings;
  cudaMemPool_t default_pool = nullptr, current_pool = nullptr;
  bool fault_seen = false;
};

// What a call needs in order to work.
enum class Needs : uint8_t {
  kNothing,    // it works after a kernel has failed, and in a host function
  kContext,    // it does neither
  kNoCapture,  // nor may it be made while a stream is being captured
};

engine::EngineSettings EngineSettingsFrom(const Options& options);

// Lock order: `mutex`, then the device's memory, then the observer and the sink. `memory` has a
// lock of its own; all else needs `mutex`, which Serve takes.
struct Runtime {
  Runtime(const DeviceContext& context, std::unique_ptr<engine::DeviceMemory> memory);

  // Wraps one call of the program in what all calls share: the lock, sticky errors, and for
  // the runtime API its context and the thread's last error.
  cudaError_t Serve(const EntryPoint& entry, Needs needs, absl::FunctionRef<cudaError_t()> call)
      ABSL_LOCKS_EXCLUDED(mutex);
  static cudaError_t& LastError();

  // Runs the work in the stream's order, or records it if the stream is being captured. The
  // operation, of which it is all or a node, gets its effect.
  cudaError_t Submit(Stream& stream, Work work, Operation& operation,
                     cudaGraphNode_t node = nullptr);

  // Also frees the memory that only this graph could still use.
  void DestroyGraph(cudaGraph_t graph);

  cudaError_t Record(Event& event, Stream& stream);

  // Waiting is also how the program learns that a kernel on that card has failed.
  cudaError_t Await(const Frontier& frontier, int device);
  cudaError_t AwaitDevice(int device = CurrentDevice());
  // A kernel's failure that the program has been told of. Every later call on its card repeats it.
  cudaError_t StickyError(int device) const {
    return cards[device].fault_seen ? executor.fault(device) : cudaSuccess;
  }

  cudaError_t Reset(int device);

  bool HasDevice(int device) const { return device >= 0 && device < devices; }
  cudaError_t CheckDevice(int device) const {
    return HasDevice(device) ? cudaSuccess : cudaErrorInvalidDevice;
  }
  // Of the thread's current card.
  Settings& settings() { return cards[CurrentDevice()].settings; }

  // Reports that `feature` cannot be run here, and gives the status for the program.
  cudaError_t Unsupported(const std::string& feature);

  const DeviceContext context;
  const int devices;
  Mutex mutex;
  const std::unique_ptr<engine::DeviceMemory> memory;
  const std::unique_ptr<engine::Engine> engine;
  Allocations allocations;
  Contexts contexts;
  Arrays arrays;
  Modules modules;
  Executor executor;
  Scheduler scheduler;
  Streams streams;
  HandleTable<cudaEvent_t, Event> events;
  HandleTable<cudaMemPool_t, Pool> pools;
  HandleTable<void*, std::string> links;  // each has its result
  VirtualMemory virtual_memory;
  Graphs graphs;
  std::vector<CardState> cards;
  uint64_t launches = 0;
};

}  // namespace cudacheck::cpu::cudart
