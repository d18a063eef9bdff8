// What outlives a launch: the engine's surroundings and its own lasting state.
#pragma once

#include <atomic>
#include <cstdint>

#include "device/cpu/engine/calls/device_heap.h"
#include "device/cpu/engine/calls/device_runtime.h"
#include "device/cpu/engine/checks/global_races.h"
#include "device/cpu/engine/checks/origin_log.h"
#include "device/cpu/engine/engine.h"

namespace cudacheck::cpu {

struct Services {
  const Options& options;
  DeviceMemory& memory;
  StackDepot& stacks;
  DeviceObserver& observer;
  FindingSink& sink;
  EngineLimits limits;
  uint64_t launches = 0;
  std::atomic<bool> waits_for_host = false;
  OriginLog origins;
  ChunkPool race_chunks;
  DeviceHeap heap;
  DeviceRuntime device_runtime;
};

}  // namespace cudacheck::cpu
