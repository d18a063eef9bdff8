// What the GPU device is made of.
#pragma once

#include <vector>

#include "device/gpu/allocator.h"
#include "device/gpu/driver.h"
#include "device/gpu/launcher.h"
#include "device/gpu/object_table.h"
#include "device/gpu/rehearsal/rehearser.h"
#include "device/query_table.h"

namespace cudacheck::gpu {

struct Parts {
  Parts(Driver opened, const DeviceContext& context)
      : driver(std::move(opened)),
        modules(context.modules),
        allocator(driver, table, context),
        launcher(driver, context, table),
        rehearser(driver, context, table, launcher) {}

  const Driver driver;
  ModuleRegistry& modules;
  ObjectTable table;
  Allocator allocator;
  Launcher launcher;
  Rehearser rehearser;
};

// The calls that are no operations, and whose answers the checks would change or must know of.
std::vector<QueryRow<Parts>> Queries();

// Reads the nodes from the driver, so that it does not matter who added them.
std::vector<GraphNode> ReadNodes(Parts& parts, CUgraph graph);

}  // namespace cudacheck::gpu
