// A kernel's attributes and occupancy.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

// For a call whose subject is a kernel.
template <auto kBody, typename... Values>
cudaError_t OnKernel(Runtime& runtime, const Call& call, const void* kernel, Values... values) {
  Function* function = nullptr;
  const int version = call.entry.library->RuntimeVersion();
  if (cudaError_t status = runtime.modules.FindFunction(kernel, version, CurrentDevice(), function))
    return status;
  return kBody(*function, values...);
}

// The same, where the result comes first.
template <auto kBody, typename Result, typename... Values>
cudaError_t AskKernel(Runtime& runtime, const Call& call, Result result, const void* kernel,
                      Values... values) {
  return OnKernel<kBody>(runtime, call, kernel, result, values...);
}

// A kernel's handle is its stub.
cudaError_t GetKernel(Runtime& runtime, const void** handle, const void* stub) {
  return runtime.context.modules.FindKernel(stub) != nullptr ? Give(handle, stub)
                                                             : cudaErrorInvalidDeviceFunction;
}

cudaError_t WriteAttributes(const Function& function, cudaFuncAttributes* attributes) {
  if (attributes == nullptr) return cudaErrorInvalidValue;
  // The struct of 11.8 ends after the carve-out; later ones go on with 22 ints.
  constexpr size_t kSizeBefore12 = 56, kSize = 144;
  const Library* library = function.known->module->runtime;
  const bool has_clusters = library == nullptr || library->RuntimeVersion() >= 12000;
  std::memset(static_cast<void*>(attributes), 0, has_clusters ? kSize : kSizeBefore12);
  const engine::KernelFacts& facts = function.facts;
  attributes->sharedSizeBytes = facts.static_shared_bytes;
  attributes->localSizeBytes = facts.local_bytes;
  attributes->maxThreadsPerBlock = static_cast<int>(facts.max_threads);
  attributes->numRegs = card::kRegistersPerThread;
  attributes->ptxVersion = static_cast<int>(facts.target);
  attributes->binaryVersion = card::kArchitecture;
  attributes->maxDynamicSharedSizeBytes = static_cast<int>(function.dynamic_shared_limit);
  attributes->preferredShmemCarveout = function.carveout;
  if (!has_clusters) return cudaSuccess;
  const FixedShape& shape = facts.info.shape;
  const Dim3 cluster = shape.cluster.value_or(Dim3{0, 0, 0});
  // From clusterDimMustBeSet on, which the header of 11.8 lacks. The scheduling policy is a hint.
  const uint32_t fields[] = {shape.needs_cluster,
                             cluster.x,
                             cluster.y,
                             cluster.z,
                             cudaClusterSchedulingPolicyDefault,
                             shape.allows_large_clusters};
  constexpr size_t kStart = offsetof(cudaFuncAttributes, preferredShmemCarveout) + sizeof(int);
  std::memcpy(reinterpret_cast<char*>(attributes) + kStart, fields, sizeof fields);
  return cudaSuccess;
}

cudaError_t AttributeOf(const Function& function, int* value, unsigned attribute) {
  const engine::KernelFacts& facts = function.facts;
  const FixedShape& shape = facts.info.shape;
  const Dim3 cluster = shape.cluster.value_or(Dim3{0, 0, 0});
  // In the order of CUfunction_attribute.
  const auto values = std::to_array<int64_t>(
      {facts.max_threads, static_cast<int64_t>(facts.static_shared_bytes), /*constant bytes*/ 0,
       static_cast<int64_t>(facts.local_bytes), card::kRegistersPerThread, facts.target,
       card::kArchitecture, /*caches loads in L1*/ 0,
       static_cast<int64_t>(function.dynamic_shared_limit), function.carveout, shape.needs_cluster,
       cluster.x, cluster.y, cluster.z, shape.allows_large_clusters,
       cudaClusterSchedulingPolicyDefault});
  return attribute < values.size() ? Give(value, values.at(attribute)) : cudaErrorInvalidValue;
}

cudaError_t GetFunctionAttribute(Runtime& runtime, const Call& call, int* value, unsigned attribute,
                                 const void* kernel) {
  return OnKernel<AttributeOf>(runtime, call, kernel, value, attribute);
}

cudaError_t RequireClusterExtent(Runtime& runtime, const FixedShape& shape, uint32_t Dim3::*axis,
                                 int value) {
  if (value < 0) return cudaErrorInvalidValue;
  if (!shape.cluster) return runtime.Unsupported("a cluster size that cudaFuncSetAttribute gives");
  return (*shape.cluster).*axis == static_cast<uint32_t>(value) ? cudaSuccess
                                                                : cudaErrorInvalidValue;
}

cudaError_t SetAttributeForDevice(Runtime& runtime, const Call& call, const void* kernel,
                                  int attribute, int value, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  Function* function = nullptr;
  const int version = call.entry.library->RuntimeVersion();
  if (cudaError_t status = runtime.modules.FindFunction(kernel, version, device, function))
    return status;
  FixedShape& shape = function->facts.info.shape;
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      if (value < 0 || value + function->facts.static_shared_bytes > card::kOptInSharedBytes) {
        return cudaErrorInvalidValue;
      }
      return Give(&function->dynamic_shared_limit, value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return value < -1 || value > 100 ? cudaErrorInvalidValue : Give(&function->carveout, value);
    case cudaFuncAttributeRequiredClusterWidth:
      return RequireClusterExtent(runtime, shape, &Dim3::x, value);
    case cudaFuncAttributeRequiredClusterHeight:
      return RequireClusterExtent(runtime, shape, &Dim3::y, value);
    case cudaFuncAttributeRequiredClusterDepth:
      return RequireClusterExtent(runtime, shape, &Dim3::z, value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      return Give(&shape.allows_large_clusters, value != 0);
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return value >= 0 && value <= cudaClusterSchedulingPolicyLoadBalancing
                 ? cudaSuccess
                 : cudaErrorInvalidValue;
    default:
      return cudaErrorInvalidValue;
  }
}

cudaError_t SetAttribute(Runtime& runtime, const Call& call, const void* kernel, int attribute,
                         int value) {
  return SetAttributeForDevice(runtime, call, kernel, attribute, value, CurrentDevice());
}

cudaError_t SetAttributeOfKernel(Runtime& runtime, const Call& call, int attribute, int value,
                                 const void* kernel, int device) {
  return SetAttributeForDevice(runtime, call, kernel, attribute, value, device);
}

cudaError_t SetPreference(const Function&, unsigned preference) {
  return preference <= cudaFuncCachePreferEqual ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t GetName(const Function& function, const char** name) {
  return Give(name, function.known->info.name.c_str());
}

cudaError_t GetParameter(const Function& function, size_t index, size_t* offset, size_t* size) {
  const std::vector<KernelParameter>& parameters = function.facts.info.parameters;
  if (index >= parameters.size()) return cudaErrorInvalidValue;
  if (size != nullptr) *size = parameters[index].size;
  return Give(offset, parameters[index].offset);
}

int ActiveBlocks(const Function& function, int threads, size_t shared_bytes) {
  if (threads > static_cast<int>(function.facts.max_threads) ||
      shared_bytes > function.dynamic_shared_limit) {
    return 0;
  }
  return card::ResidentBlocks(threads, function.facts.static_shared_bytes + shared_bytes);
}

// No flag changes the answer.
template <typename... Flags>
cudaError_t GetActiveBlocks(const Function& function, int* blocks, int threads, size_t shared_bytes,
                            Flags...) {
  if (threads <= 0) return cudaErrorInvalidValue;
  return Give(blocks, ActiveBlocks(function, threads, shared_bytes));
}

// The largest of the blocks that keep the most threads resident.
cudaError_t GetBestBlock(Runtime& runtime, const Call& call, int* blocks, int* threads,
                         const void* kernel, CUoccupancyB2DSize shared_bytes_for,
                         size_t shared_bytes, int most_threads) {
  constexpr auto kChoose = [](const Function& function, int* blocks, int* threads,
                              CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes, int limit) {
    constexpr int kWarp = 32;
    if (blocks == nullptr || threads == nullptr || limit < 0) return cudaErrorInvalidValue;
    const auto largest = static_cast<int>(function.facts.max_threads);
    limit = limit != 0 ? std::min(limit, largest) : largest;
    *blocks = *threads = 0;
    for (int size = limit; size > 0; size = (size - 1) / kWarp * kWarp) {
      const int active =
          card::kMultiprocessors *
          ActiveBlocks(function, size,
                       shared_bytes_for != nullptr ? shared_bytes_for(size) : shared_bytes);
      if (active * size <= *blocks * *threads) continue;
      *blocks = active;
      *threads = size;
    }
    return cudaSuccess;
  };
  return OnKernel<kChoose>(runtime, call, kernel, blocks, threads, shared_bytes_for, shared_bytes,
                           most_threads);
}

cudaError_t GetAvailableShared(const Function& function, size_t* bytes, int blocks, int threads) {
  if (threads <= 0 || blocks <= 0 || ActiveBlocks(function, threads, 0) < blocks) {
    return cudaErrorInvalidValue;
  }
  size_t fits = 0, too_much = function.dynamic_shared_limit + 1;
  while (too_much - fits > 1) {
    size_t middle = (fits + too_much) / 2;
    (ActiveBlocks(function, threads, middle) >= blocks ? fits : too_much) = middle;
  }
  return Give(bytes, fits);
}

// The launch as it would run, unless its clusters would make it fail.
cudaError_t ApplyClusters(const Function& function, const cudaLaunchConfig_t* config,
                          Launch& launch) {
  if (config == nullptr || (config->numAttrs != 0 && config->attrs == nullptr))
    return cudaErrorInvalidValue;
  launch = {.grid = {config->gridDim.x, config->gridDim.y, config->gridDim.z},
            .block = {config->blockDim.x, config->blockDim.y, config->blockDim.z},
            .dynamic_shared_bytes = config->dynamicSmemBytes,
            .cluster = ClusterAmong(config->attrs, config->numAttrs)};
  if (FirstBrokenLimit(launch, function.Limits()) >= BrokenLimit::kFixedCluster)
    return cudaErrorInvalidClusterSize;
  launch = function.facts.info.shape.Apply(launch);
  return launch.block.Volume() != 0 && launch.ClusterSize().Volume() != 0 ? cudaSuccess
                                                                          : cudaErrorInvalidValue;
}

uint64_t ActiveBlocksOnCard(const Function& function, const Launch& launch) {
  const auto threads = static_cast<int>(std::min<uint64_t>(launch.block.Volume(), INT32_MAX));
  return uint64_t{card::kMultiprocessors} *
         ActiveBlocks(function, threads, launch.dynamic_shared_bytes);
}

cudaError_t GetActiveClusters(const Function& function, int* clusters,
                              const cudaLaunchConfig_t* config) {
  Launch launch;
  if (cudaError_t status = ApplyClusters(function, config, launch)) return status;
  return Give(clusters,
              launch.cluster ? ActiveBlocksOnCard(function, launch) / launch.cluster->Volume() : 0);
}

cudaError_t GetLargestCluster(const Function& function, int* blocks,
                              const cudaLaunchConfig_t* config) {
  Launch launch;
  if (cudaError_t status = ApplyClusters(function, config, launch)) return status;
  // A GPU's answer takes no account of the kernel's own size or bound.
  const FixedShape of_card{.allows_large_clusters =
                               function.facts.info.shape.allows_large_clusters};
  return Give(blocks, std::min<uint64_t>(ActiveBlocksOnCard(function, launch),
                                         of_card.MostClusterBlocks()));
}

}  // namespace

std::vector<Row> FunctionCalls() {
  return {
      Versioned<GetKernel, Needs::kNothing>("__cudaGetKernel"),
      Versioned<GetKernel>("cudaGetKernel"),
      Versioned<GetKernel>("cudaGetFuncBySymbol"),
      Versioned<GetKernel>("cuKernelGetFunction"),
      // PyCUDA still calls these. Only cuLaunchGrid would use what they set, and that is refused.
      RowAs<cudaError_t(), kIgnore>("cuFuncSetBlockShape"),
      RowAs<cudaError_t(), kIgnore>("cuFuncSetSharedSize"),
      Versioned<GetFunctionAttribute>("cuFuncGetAttribute"),
      Versioned<GetFunctionAttribute>("cuKernelGetAttribute"),
      Versioned<SetAttributeOfKernel>("cuKernelSetAttribute"),
      Versioned<GetBestBlock>("cuOccupancyMaxPotentialBlockSize"),
      Versioned<GetBestBlock>("cuOccupancyMaxPotentialBlockSizeWithFlags"),
      CUDACHECK_QUERY(cudaFuncGetAttributes, AskKernel<WriteAttributes, cudaFuncAttributes*>),
      CUDACHECK_QUERY(cudaFuncSetAttribute, SetAttribute),
      Versioned<SetAttributeForDevice>("cudaKernelSetAttributeForDevice"),
      CUDACHECK_QUERY(cudaFuncSetCacheConfig, OnKernel<SetPreference, unsigned>),
      CUDACHECK_QUERY(cudaFuncSetSharedMemConfig, OnKernel<SetPreference, unsigned>),
      Versioned<AskKernel<GetName, const char**>>("cudaFuncGetName"),
      Versioned<OnKernel<GetParameter, size_t, size_t*, size_t*>>("cudaFuncGetParamInfo"),
      CUDACHECK_QUERY(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
                      AskKernel<GetActiveBlocks<>, int*, int, size_t>),
      CUDACHECK_QUERY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
                      AskKernel<GetActiveBlocks<unsigned>, int*, int, size_t, unsigned>),
      CUDACHECK_QUERY(cudaOccupancyAvailableDynamicSMemPerBlock,
                      AskKernel<GetAvailableShared, size_t*, int, int>),
      Versioned<AskKernel<GetActiveClusters, int*, const cudaLaunchConfig_t*>>(
          "cudaOccupancyMaxActiveClusters"),
      Versioned<AskKernel<GetLargestCluster, int*, const cudaLaunchConfig_t*>>(
          "cudaOccupancyMaxPotentialClusterSize"),
  };
}

}  // namespace cudacheck::cpu::cudart
