// What outlives a launch: the engine's surroundings and its own lasting state.
#pragma once

#include <cstdint>
#include <deque>

#include "engine/memory/device_heap.h"
#include "engine/run/child_queue.h"
#include "engine/run/kernel_traits.h"
#include "engine/run/owned_objects.h"
#include "engine/run/race_shadows.h"
#include "engine/settings.h"
#include "operations/gap.h"

namespace cudacheck::engine {

// What each device has for itself.
struct DeviceServices {
  explicit DeviceServices(DeviceMemory& memory) : heap(memory) {}

  EngineLimits limits;
  DeviceHeap heap;
};

struct Services {
  const EngineSettings settings;
  DeviceMemory& memory;
  StackDepot& stacks;
  DeviceObserver& observer;
  GapSink& sink;
  std::deque<DeviceServices> devices;
  uint64_t launches = 0;
  SpareArenas shadow_arenas;
  ChildQueue children{memory};
  TraitsTable traits;
  OwnedObjects owned_objects;
};

}  // namespace cudacheck::engine
