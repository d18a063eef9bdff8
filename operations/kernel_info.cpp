#include "operations/kernel_info.h"

#include <algorithm>

namespace cudacheck {
namespace {

bool IsWithin(const Dim3& size, const Dim3& limit) {
  return size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

bool HasZero(const Dim3& size) { return size.x == 0 || size.y == 0 || size.z == 0; }

}  // namespace

Launch FixedShape::Apply(Launch launch) const {
  if (block && launch.block == Dim3()) launch.block = *block;
  if (!grid_counts_clusters) return launch;
  for (const auto axis : {&Dim3::x, &Dim3::y, &Dim3::z}) {
    launch.grid.*axis = std::min<uint64_t>(uint64_t{launch.grid.*axis} * cluster.*axis, UINT32_MAX);
  }
  return launch;
}

BrokenLimit FirstBrokenLimit(const Launch& given, const LaunchLimits& limits) {
  using enum BrokenLimit;
  const Launch launch = limits.shape.Apply(given);
  if (HasZero(launch.grid)) return kEmptyGrid;
  if (HasZero(launch.block)) return kEmptyBlock;
  if (launch.block.Volume() > limits.device_threads_per_block) return kDeviceThreads;
  if (!IsWithin(launch.block, limits.block)) return kBlockShape;
  if (!IsWithin(launch.grid, limits.grid)) return kGridShape;
  if (limits.shape.block && launch.block != *limits.shape.block) return kFixedBlock;
  for (const auto axis : {&Dim3::x, &Dim3::y, &Dim3::z}) {
    if (launch.grid.*axis % limits.shape.cluster.*axis != 0) return kPartialCluster;
  }
  if (launch.block.Volume() > limits.kernel_threads_per_block) return kKernelThreads;
  return launch.dynamic_shared_bytes > limits.dynamic_shared_bytes ? kSharedMemory : kNone;
}

}  // namespace cudacheck
