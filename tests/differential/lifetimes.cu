// Memory that does not simply live from cudaMalloc to cudaFree: that of graphs, pools and kernels,
// and registrations.
#include <cstdint>

#include "transcript.h"

namespace {

alignas(4096) char pages[2 * 4096];

__global__ void Number(int* values) { values[threadIdx.x] = threadIdx.x; }
__global__ void Take(void** slot) { *slot = malloc(64); }

int At(const int* pointer) {
  int value = -1;
  CALL(cudaMemcpy(&value, pointer, sizeof value, cudaMemcpyDefault));
  return value;
}

cudaMemoryType TypeOf(const void* pointer) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, pointer);
  return attributes.type;
}

void GraphMemory() {
  cudaGraph_t graph, releasing;
  cudaGraphNode_t allocation, node;
  cudaGraphExec_t plain, freeing, release;
  cudaMemAllocNodeParams request{}, answer{};
  request.poolProps.allocType = cudaMemAllocationTypePinned;
  request.poolProps.location = {cudaMemLocationTypeDevice, 0};
  cudaGraphCreate(&graph, 0);
  CALL(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, nullptr));
  request.bytesize = 256;
  CALL(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &request));
  int* memory = static_cast<int*>(request.dptr);
  CALL(cudaGraphMemAllocNodeGetParams(allocation, &answer));
  VALUE(answer.dptr == memory && answer.bytesize == 256);
  const cudaMemsetParams set{memory, 0, 7, 4, 64, 1};
  CALL(cudaGraphAddMemsetNode(&node, graph, &allocation, 1, &set));
  CALL(cudaGraphInstantiateWithFlags(&plain, graph, 0));
  CALL(cudaGraphLaunch(plain, nullptr));
  VALUE(At(memory + 63));
  CALL(cudaGraphLaunch(plain, nullptr));
  CALL(cudaFreeAsync(memory, nullptr));
  CALL(cudaGraphLaunch(plain, nullptr));
  CALL(cudaDeviceSynchronize());
  CALL(cudaFree(memory));
  CALL(cudaGraphLaunch(plain, nullptr));

  void* freed = nullptr;
  cudaGraphCreate(&releasing, 0);
  CALL(cudaGraphAddMemFreeNode(&node, releasing, nullptr, 0, pages));
  CALL(cudaGraphAddMemFreeNode(&node, releasing, nullptr, 0, memory));
  CALL(cudaGraphMemFreeNodeGetParams(node, &freed));
  VALUE(freed == memory);
  CALL(cudaGraphInstantiateWithFlags(&release, releasing, 0));
  CALL(cudaGraphLaunch(release, nullptr));
  CALL(cudaGraphExecDestroy(plain));

  CALL(cudaGraphInstantiateWithFlags(&freeing, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
  CALL(cudaGraphLaunch(freeing, nullptr));
  CALL(cudaGraphLaunch(freeing, nullptr));
  CALL(cudaGraphExecDestroy(freeing));
  CALL(cudaGraphDestroy(graph));
  VALUE(At(memory));
  CALL(cudaFree(memory));
}

void Pools() {
  cudaMemPool_t pool;
  cudaMemPoolProps properties{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeHostNuma, 0}};
  int *host = nullptr, *device = nullptr;
  CALL(cudaMemPoolCreate(&pool, &properties));
  CALL(cudaMallocFromPoolAsync(&host, 1000, pool, nullptr));
  CALL(cudaDeviceSynchronize());
  VALUE(TypeOf(host));
  CALL(cudaFreeAsync(host, nullptr));
  CALL(cudaMallocFromPoolAsync(&host, 1000, pool, nullptr));
  CALL(cudaDeviceSynchronize());
  CALL(cudaFree(host));
  CALL(cudaMemPoolDestroy(pool));

  uint64_t bytes = 0;
  CALL(cudaDeviceGetDefaultMemPool(&pool, 0));
  CALL(cudaMallocAsync(&device, 1024, nullptr));
  CALL(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  VALUE(bytes);
  Number<<<1, 8>>>(device);
  CALL(cudaDeviceSynchronize());
  CALL(cudaDeviceReset());
  VALUE(At(device + 5));
  CALL(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  VALUE(bytes);
  CALL(cudaFree(device));
  CALL(cudaMalloc(&device, 100));
  CALL(cudaFree(device));
  VALUE(TypeOf(device));
}

void Hints() {
  char* managed = nullptr;
  cudaMallocManaged(&managed, 1000);
  CALL(cudaStreamAttachMemAsync(nullptr, managed, 1000, cudaMemAttachGlobal));
  CALL(cudaStreamAttachMemAsync(nullptr, managed, 999, cudaMemAttachGlobal));
  CALL(cudaStreamAttachMemAsync(nullptr, managed, 1001, cudaMemAttachGlobal));
  CALL(cudaStreamAttachMemAsync(nullptr, managed + 8, 0, cudaMemAttachGlobal));
  for (const size_t size : {1000, 1001, 1024, 4096}) {
#if CUDART_VERSION >= 13000
    const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
#else
    const int gpu = 0;
#endif
    CALL(cudaMemAdvise(managed, size, cudaMemAdviseSetReadMostly, gpu));
#if CUDART_VERSION >= 13000
    Log("prefetch", cudaMemPrefetchAsync(managed, size, gpu, 0));
#else
    Log("prefetch", cudaMemPrefetchAsync(managed, size, gpu));
#endif
  }
  CALL(cudaFree(managed));
}

void Registrations() {
  char* device = nullptr;
  cudaMalloc(&device, sizeof pages);
  CALL(cudaHostRegister(pages, 4096, 0));
  CALL(cudaHostRegister(pages + 4096, 4096, 0));
  CALL(cudaMemcpy(device, pages, sizeof pages, cudaMemcpyHostToDevice));
  CALL(cudaHostUnregister(pages));
  CALL(cudaHostUnregister(pages + 4096));
  cudaFree(device);
}

void KernelHeap() {
  void **slot = nullptr, *block = nullptr;
  cudaMalloc(&slot, 64);
  CALL(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  Take<<<1, 1>>>(slot);
  CALL(cudaMemcpy(&block, slot, sizeof block, cudaMemcpyDeviceToHost));
  CALL(cudaMemset(block, 0, 64));
  CALL(cudaMemcpy(pages, block, 64, cudaMemcpyDeviceToHost));
  CALL(cudaMemcpy(block, pages, 64, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(slot, block, 64, cudaMemcpyDeviceToDevice));
  CALL(cudaMemcpy(block, slot, 64, cudaMemcpyDeviceToDevice));
  CALL(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  cudaFree(slot);
}

}  // namespace

void RunLifetimes() {
  GraphMemory();
  Pools();
  Hints();
  Registrations();
  KernelHeap();
}
