// What outlives a launch: the engine's surroundings and its own lasting state.
#pragma once

#include <atomic>
#include <cstdint>

#include "engine/calls/device_heap.h"
#include "engine/calls/device_runtime.h"
#include "engine/checks/global_races.h"
#include "engine/checks/origin_log.h"
#include "engine/engine.h"

namespace cudacheck::engine {

struct Services {
  const Options& options;
  DeviceMemory& memory;
  StackDepot& stacks;
  DeviceObserver& observer;
  GapSink& sink;
  EngineLimits limits;
  uint64_t launches = 0;
  std::atomic<bool> waits_for_host = false;
  OriginLog origins;
  ChunkPool race_chunks;
  DeviceHeap heap;
  DeviceRuntime device_runtime;
};

}  // namespace cudacheck::engine
