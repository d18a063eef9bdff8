#include "operations/kernel_info.h"

namespace cudacheck {
namespace {

bool IsWithin(const Dim3& size, const Dim3& limit) {
  return size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

bool HasZero(const Dim3& size) { return size.x == 0 || size.y == 0 || size.z == 0; }

}  // namespace

BrokenLimit FirstBrokenLimit(const Launch& launch, const LaunchLimits& limits) {
  using enum BrokenLimit;
  if (HasZero(launch.grid)) return kEmptyGrid;
  if (HasZero(launch.block)) return kEmptyBlock;
  if (launch.block.Volume() > limits.device_threads_per_block) return kDeviceThreads;
  if (!IsWithin(launch.block, limits.block)) return kBlockShape;
  if (!IsWithin(launch.grid, limits.grid)) return kGridShape;
  if (launch.block.Volume() > limits.kernel_threads_per_block) return kKernelThreads;
  return launch.dynamic_shared_bytes > limits.dynamic_shared_bytes ? kSharedMemory : kNone;
}

}  // namespace cudacheck
