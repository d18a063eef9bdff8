// What outlives a launch: the engine's surroundings and its own lasting state.
#pragma once

#include <cstdint>

#include "engine/memory/device_heap.h"
#include "engine/run/child_queue.h"
#include "engine/run/race_shadows.h"
#include "engine/settings.h"
#include "operations/gap.h"

namespace cudacheck::engine {

struct Services {
  const EngineSettings settings;
  DeviceMemory& memory;
  StackDepot& stacks;
  DeviceObserver& observer;
  GapSink& sink;
  EngineLimits limits;
  uint64_t launches = 0;
  SpareArenas shadow_arenas;
  DeviceHeap heap{memory};
  ChildQueue children{memory};
};

}  // namespace cudacheck::engine
