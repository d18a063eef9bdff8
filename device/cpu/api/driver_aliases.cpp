// The driver's calls that take the arguments of one of the runtime's, with the same meaning.
#include <utility>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

// Each is the runtime's call with "cuda" in place of its "cu".
// clang-format off
constexpr std::string_view kNamesakes[] = {
    "cuDeviceGetAttribute", "cuDeviceGetPCIBusId", "cuDeviceGetByPCIBusId",
    "cuDeviceCanAccessPeer", "cuDeviceGetP2PAttribute", "cuDeviceGetDefaultMemPool",
    "cuDeviceGetMemPool", "cuDeviceSetMemPool", "cuDeviceGraphMemTrim", "cuProfilerStart",
    "cuProfilerStop", "cuCtxResetPersistingL2Cache", "cuStreamCreateWithPriority",
    "cuStreamGetFlags", "cuStreamGetPriority", "cuStreamGetId", "cuStreamGetDevice",
    "cuStreamGetAttribute", "cuStreamSetAttribute", "cuStreamCopyAttributes", "cuStreamEndCapture",
    "cuStreamIsCapturing", "cuStreamBeginCaptureToGraph", "cuThreadExchangeStreamCaptureMode",
    "cuStreamGetCaptureInfo", "cuStreamGetCaptureInfo_v2", "cuStreamGetCaptureInfo_v3",
    "cuStreamUpdateCaptureDependencies", "cuStreamUpdateCaptureDependencies_v2",
    "cuEventElapsedTime", "cuEventElapsedTime_v2", "cuFuncSetAttribute", "cuFuncSetCacheConfig",
    "cuFuncSetSharedMemConfig", "cuFuncGetName", "cuFuncGetParamInfo",
    "cuOccupancyMaxActiveBlocksPerMultiprocessor",
    "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "cuOccupancyAvailableDynamicSMemPerBlock", "cuMemPoolCreate", "cuMemPoolDestroy",
    "cuMemPoolGetAttribute", "cuMemPoolSetAttribute", "cuMemPoolGetAccess", "cuMemPoolSetAccess",
    "cuMemPoolTrimTo", "cuMemRangeGetAttribute", "cuMemRangeGetAttributes", "cuGraphCreate",
    "cuGraphClone", "cuGraphDestroy", "cuGraphDestroyNode", "cuGraphDebugDotPrint",
    "cuGraphNodeFindInClone", "cuGraphGetNodes", "cuGraphGetRootNodes", "cuGraphGetEdges",
    "cuGraphGetEdges_v2", "cuGraphNodeGetDependencies", "cuGraphNodeGetDependencies_v2",
    "cuGraphNodeGetDependentNodes", "cuGraphNodeGetDependentNodes_v2", "cuGraphAddDependencies",
    "cuGraphAddDependencies_v2", "cuGraphRemoveDependencies", "cuGraphRemoveDependencies_v2",
    "cuGraphInstantiateWithFlags", "cuGraphInstantiateWithParams", "cuGraphExecDestroy",
    "cuGraphExecGetFlags", "cuGraphNodeSetEnabled", "cuGraphNodeGetEnabled", "cuGraphUpload",
    "cuGraphNodeGetType", "cuGraphKernelNodeGetParams", "cuGraphMemsetNodeGetParams",
    "cuGraphHostNodeGetParams", "cuGraphChildGraphNodeGetGraph", "cuGraphEventRecordNodeGetEvent",
    "cuGraphEventWaitNodeGetEvent", "cuGraphMemFreeNodeGetParams", "cuGraphKernelNodeSetAttribute",
    "cuGraphInstantiate", "cuGraphExecUpdate"};
// clang-format on

constexpr std::pair<std::string_view, std::string_view> kRenamed[] = {
    {"cuDeviceGetCount", "cudaGetDeviceCount"},
    {"cuCtxGetLimit", "cudaDeviceGetLimit"},
    {"cuCtxSetLimit", "cudaDeviceSetLimit"},
    {"cuCtxGetCacheConfig", "cudaDeviceGetCacheConfig"},
    {"cuCtxSetCacheConfig", "cudaDeviceSetCacheConfig"},
    {"cuCtxGetSharedMemConfig", "cudaDeviceGetSharedMemConfig"},
    {"cuCtxSetSharedMemConfig", "cudaDeviceSetSharedMemConfig"},
    {"cuCtxGetStreamPriorityRange", "cudaDeviceGetStreamPriorityRange"},
    {"cuStreamCreate", "cudaStreamCreateWithFlags"},
    {"cuStreamDestroy_v2", "cudaStreamDestroy"},
    {"cuStreamBeginCapture_v2", "cudaStreamBeginCapture"},
    {"cuEventCreate", "cudaEventCreateWithFlags"},
    {"cuEventDestroy_v2", "cudaEventDestroy"},
    {"cuMemGetInfo_v2", "cudaMemGetInfo"},
    {"cuMemHostGetDevicePointer_v2", "cudaHostGetDevicePointer"},
    {"cuMemHostGetFlags", "cudaHostGetFlags"},
    {"cuKernelGetName", "cudaFuncGetName"},
    {"cuKernelGetParamInfo", "cudaFuncGetParamInfo"},
    {"cuKernelSetCacheConfig", "cudaFuncSetCacheConfig"},
    {"cuGraphKernelNodeGetParams_v2", "cudaGraphKernelNodeGetParams"},
    {"cuGraphInstantiate_v2", "cudaGraphInstantiate"},
    {"cuMipmappedArrayGetLevel", "cudaGetMipmappedArrayLevel"},
};

}  // namespace

// The driver gives each new signature a new name, as the runtime did up to CUDA 11.8.
void AddDriverAliases(QueryTable<Runtime>& table) {
  constexpr int kOldest = 11080, kNewest = 13000;
  for (const std::string_view name : kNamesakes)
    table.AddAlias(name, "cuda" + std::string(name.substr(2)), kOldest);
  for (const auto& [name, other] : kRenamed) table.AddAlias(name, other, kOldest);
  table.AddAlias("cuGraphExecUpdate_v2", "cudaGraphExecUpdate", kNewest);
}

}  // namespace cudacheck::cpu::cudart
