// What a device knows of a kernel before it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/index_guard.h"
#include "operations/device_events.h"

struct cudaLaunchAttribute_st;

namespace cudacheck {

// What the kernel certainly does through the pointer in one 8-byte word of its arguments.
enum class PointerUse : uint8_t { kUnknown, kUnused, kOnlyRead };

struct KernelParameter {
  uint32_t offset = 0;
  uint32_t size = 0;
  std::vector<PointerUse> uses;  // one for each 8-byte word; empty if nothing is known
};

// What a kernel's own attributes, __block_size__ and __cluster_dims__, say of its launches.
struct FixedShape {
  static constexpr uint32_t kPortableClusterBlocks = 8, kLargeClusterBlocks = 16;

  std::optional<Dim3> block;    // a launch gives this one, or 1 in its place
  std::optional<Dim3> cluster;  // a launch gives this one, or none
  bool grid_counts_clusters = false;
  bool needs_cluster = false;          // from the kernel or from the launch
  uint32_t most_cluster_blocks = 0;    // by __launch_bounds__; 0 if that does not say
  bool allows_large_clusters = false;  // by cudaFuncAttributeNonPortableClusterSizeAllowed

  uint32_t MostClusterBlocks() const;
  // The launch as it runs.
  Launch Apply(Launch launch) const;
};

// The size that a launch's attributes give its clusters. All zeros count as none.
std::optional<Dim3> ClusterAmong(const cudaLaunchAttribute_st* attributes, size_t count);

struct KernelInfo {
  std::string name;  // mangled
  std::vector<KernelParameter> parameters;
  bool parameters_known = false;
  bool writes_only_through_arguments = false;  // no write through a pointer that it loads
  FixedShape shape;
  // See ptx/flag_use.h. Without PTX, both may be so.
  bool may_signal = true, may_wait = true;
  bool is_of_library = false;  // Thrust or CUB define it
  std::vector<TextureArgument> textures;
  std::vector<IndexGuard> guards;  // see ptx/index_guards.h
  uint64_t most_elements_of_thread = 0;

  size_t ParameterBytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }
};

// What a launch must stay within.
struct LaunchLimits {
  Dim3 grid{2147483647, 65535, 65535};
  Dim3 block{1024, 1024, 64};
  uint32_t device_threads_per_block = 1024;
  uint32_t kernel_threads_per_block = 1024;  // by its registers or __launch_bounds__
  uint64_t static_shared_bytes = 0;
  uint64_t dynamic_shared_bytes = 49152;  // the kernel's present limit
  uint64_t opt_in_shared_bytes = 49152;   // the most that a block can have
  FixedShape shape;
};

enum class BrokenLimit : uint8_t {
  kNone,
  kEmptyGrid,
  kEmptyBlock,
  kDeviceThreads,
  kBlockShape,
  kGridShape,
  kKernelThreads,
  kSharedMemory,
  kFixedBlock,
  // From here on the status is cudaErrorInvalidClusterSize.
  kFixedCluster,
  kNoCluster,
  kEmptyCluster,
  kLargeCluster,
  kPartialCluster,
};
BrokenLimit FirstBrokenLimit(const Launch& given, const LaunchLimits& limits);

}  // namespace cudacheck
