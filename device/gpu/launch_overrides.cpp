// Calls that launch kernels, put them in graphs, change their settings, or wait for them.
#include <array>

#include "device/gpu/overrides.h"

namespace cudacheck::gpu {
namespace {

cudaError_t Unchecked(cudaError_t status) {
  if (status == cudaSuccess) parts->launcher.CountUnchecked();
  return status;
}

template <bool kCooperative>
cudaError_t LaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                         size_t shared_bytes, CUstream stream) {
  const auto submit = [&](CUfunction checked, void** all) {
    if (kCooperative) {
      return parts->driver.launch_cooperative(checked, grid.x, grid.y, grid.z, block.x, block.y,
                                              block.z, shared_bytes, StreamInCall(stream), all);
    }
    return parts->driver.launch(checked, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                shared_bytes, StreamInCall(stream), all, nullptr);
  };
  if (parts->launcher.Submit({function, grid, block, shared_bytes, arguments}, submit))
    return cudaSuccess;
  return Unchecked(CallOriginal(function, grid, block, arguments, shared_bytes, stream));
}

cudaError_t LaunchKernelEx(const cudaLaunchConfig_t* config, const void* function,
                           void** arguments) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  const auto submit = [&](CUfunction checked, void** all) {
    const dim3 grid = config->gridDim, block = config->blockDim;
    const CUlaunchConfig same{grid.x,
                              grid.y,
                              grid.z,
                              block.x,
                              block.y,
                              block.z,
                              static_cast<unsigned>(config->dynamicSmemBytes),
                              StreamInCall(config->stream),
                              reinterpret_cast<CUlaunchAttribute*>(config->attrs),
                              config->numAttrs};
    return parts->driver.launch_extended(&same, checked, all, nullptr);
  };
  if (config != nullptr && parts->launcher.Submit({function, config->gridDim, config->blockDim,
                                                   config->dynamicSmemBytes, arguments},
                                                  submit)) {
    return cudaSuccess;
  }
  return Unchecked(CallOriginal(config, function, arguments));
}

// The runtime first judges the program's own parameters; the node is then switched to the twin.
// A node that stays unchecked is counted once.
cudaError_t SwitchNode(cudaError_t status, const cudaKernelNodeParams* given,
                       absl::FunctionRef<CUresult(const Driver::KernelNode*)> set) {
  if (status != cudaSuccess) return status;
  const dim3 grid = given->gridDim, block = given->blockDim;
  const auto submit = [&](CUfunction checked, void** all) {
    const Driver::KernelNode node{
        checked, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, given->sharedMemBytes, all,
        nullptr};
    return set(&node);
  };
  if (given->extra == nullptr &&
      parts->launcher.Submit({given->func, grid, block, given->sharedMemBytes, given->kernelParams},
                             submit)) {
    return status;
  }
  return Unchecked(status);
}

cudaError_t SwitchNode(cudaError_t status, CUgraphNode node, const cudaKernelNodeParams* given) {
  return SwitchNode(status, given, [&](const Driver::KernelNode* checked) {
    return parts->driver.set_kernel_node(node, checked);
  });
}

cudaError_t AddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                          size_t count, const cudaKernelNodeParams* given) {
  const cudaError_t status = CallOriginal(node, graph, dependencies, count, given);
  return status == cudaSuccess ? SwitchNode(status, *node, given) : status;
}

cudaError_t SetKernelNode(CUgraphNode node, const cudaKernelNodeParams* given) {
  return SwitchNode(CallOriginal(node, given), node, given);
}

cudaError_t SwitchNode(cudaError_t status, CUgraphExec graph, CUgraphNode node,
                       const cudaKernelNodeParams* given) {
  return SwitchNode(status, given, [&](const Driver::KernelNode* checked) {
    return parts->driver.set_executable_kernel_node(graph, node, checked);
  });
}

cudaError_t SetExecutableKernelNode(CUgraphExec graph, CUgraphNode node,
                                    const cudaKernelNodeParams* given) {
  return SwitchNode(CallOriginal(graph, node, given), graph, node, given);
}

// cudaGraphNodeParams of CUDA 12.2, as far as a kernel's goes.
struct AnyNode {
  cudaGraphNodeType type;
  int reserved[3];
  cudaKernelNodeParams kernel;
};

// The node's parameters come last, behind two to four words that depend on the runtime's version.
template <typename... Middle>
struct AnyNodeAdder {
  static cudaError_t Add(CUgraphNode* node, CUgraph graph, Middle... middle, AnyNode* given) {
    const cudaError_t status = CallOriginal(node, graph, middle..., given);
    if (status != cudaSuccess || given->type != cudaGraphNodeTypeKernel) return status;
    return SwitchNode(status, *node, &given->kernel);
  }
};

cudaError_t AddNode(CUgraphNode* node, CUgraph graph, void* a, void* b, void* c, void* d) {
  if (Call::Current()->entry().library->RuntimeVersion() >= 13000) {
    return AnyNodeAdder<void*, void*, void*>::Add(node, graph, a, b, c, static_cast<AnyNode*>(d));
  }
  return AnyNodeAdder<void*, void*>::Add(node, graph, a, b, static_cast<AnyNode*>(c));
}

cudaError_t SetAnyNode(CUgraphNode node, AnyNode* given) {
  const cudaError_t status = CallOriginal(node, given);
  if (status != cudaSuccess || given->type != cudaGraphNodeTypeKernel) return status;
  return SwitchNode(status, node, &given->kernel);
}

cudaError_t SetAnyExecutableNode(CUgraphExec graph, CUgraphNode node, AnyNode* given) {
  const cudaError_t status = CallOriginal(graph, node, given);
  if (status != cudaSuccess || given->type != cudaGraphNodeTypeKernel) return status;
  return SwitchNode(status, graph, node, &given->kernel);
}

// The runtime does not know a twin; the program sees its own kernel there.
cudaError_t GetKernelNode(CUgraphNode node, cudaKernelNodeParams* result) {
  Driver::KernelNode held{};
  const void* stub = result != nullptr && parts->driver.kernel_node(node, &held) == CUDA_SUCCESS
                         ? parts->launcher.StubOf(held.function)
                         : nullptr;
  if (stub == nullptr) return CallOriginal(node, result);
  *result = {const_cast<void*>(stub),
             dim3(held.grid[0], held.grid[1], held.grid[2]),
             dim3(held.block[0], held.block[1], held.block[2]),
             held.shared_bytes,
             held.arguments,
             nullptr};
  return cudaSuccess;
}

cudaError_t LaunchGraph(CUgraphExec graph, CUstream stream) {
  parts->launcher.BeforeGraphLaunch();
  return CallOriginal(graph, stream);
}

cudaError_t GetKernel(void** handle, const void* stub) {
  const cudaError_t status = CallOriginal(handle, stub);
  if (status == cudaSuccess) parts->launcher.AddHandle(*handle, stub);
  return status;
}

template <typename... Arguments>
cudaError_t ChangeSetting(Arguments... arguments) {
  const cudaError_t status = CallOriginal(arguments...);
  parts->launcher.OnSettingsChanged();
  return status;
}

template <typename... Arguments>
cudaError_t Wait(Arguments... arguments) {
  const cudaError_t status = CallOriginal(arguments...);
  if (status == cudaSuccess) parts->launcher.Collect(false);
  return status;
}

}  // namespace

std::span<const Override> LaunchOverrides() {
  static const auto rows = std::to_array<Override>({
      {"cudaLaunchKernel", &LaunchKernel<false>},
      {"__cudaLaunchKernel", &LaunchKernel<false>},
      {"cudaLaunchCooperativeKernel", &LaunchKernel<true>},
      {"cudaLaunchKernelExC", &LaunchKernelEx},
      {"cudaGraphAddKernelNode", &AddKernelNode},
      {"cudaGraphAddNode", &AddNode},
      {"cudaGraphAddNode_v2", &AnyNodeAdder<void*, void*, void*>::Add},
      {"cudaGraphKernelNodeSetParams", &SetKernelNode},
      {"cudaGraphExecKernelNodeSetParams", &SetExecutableKernelNode},
      {"cudaGraphNodeSetParams", &SetAnyNode},
      {"cudaGraphExecNodeSetParams", &SetAnyExecutableNode},
      {"cudaGraphKernelNodeGetParams", &GetKernelNode},
      {"cudaGraphLaunch", &LaunchGraph},
      {"cudaGetKernel", &GetKernel},
      {"__cudaGetKernel", &GetKernel},
      {"cudaFuncSetAttribute", &ChangeSetting<const void*, int, int>},
      {"cudaKernelSetAttributeForDevice", &ChangeSetting<const void*, int, int, int>},
      {"cudaDeviceSetLimit", &ChangeSetting<int, size_t>},
      {"cudaDeviceSynchronize", &Wait<>},
      {"cudaThreadSynchronize", &Wait<>},
      {"cudaStreamSynchronize", &Wait<CUstream>},
      {"cudaStreamQuery", &Wait<CUstream>},
      {"cudaEventSynchronize", &Wait<CUevent>},
      {"cudaEventQuery", &Wait<CUevent>},
      {"cudaMemcpy", &Wait<void*, const void*, size_t, int>},
      {"cudaMemcpy2D", &Wait<void*, size_t, const void*, size_t, size_t, size_t, int>},
      {"cudaMemcpy3D", &Wait<const void*>},
      {"cudaMemcpyFromSymbol", &Wait<void*, const void*, size_t, size_t, int>},
      {"cuMemcpyDtoH_v2", &Wait<void*, const void*, size_t>},
  });
  return rows;
}

}  // namespace cudacheck::gpu
