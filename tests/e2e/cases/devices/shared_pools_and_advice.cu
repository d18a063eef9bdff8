// A pool and a graph's memory that are opened to another card, and hints that name one.
// cards: 2
// devices: cpu
// toolkit: 13
#include "../gpu/parts/must.h"

constexpr cudaMemLocation kFirst{cudaMemLocationTypeDevice, 0}, kSecond{cudaMemLocationTypeDevice, 1};
constexpr cudaMemAccessDesc kOpenToFirst{kFirst, cudaMemAccessFlagsProtReadWrite};

__global__ void set(int* value) { *value = 7; }

void UseAndFree(int* value) {
  int result;
  cudaPointerAttributes attributes;
  CUDA(cudaPointerGetAttributes(&attributes, value));
  set<<<1, 1>>>(value);
  CUDA(cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost));
  MUST(attributes.device == 1 && result == 7);
  CUDA(cudaFree(value));
}

void TestPool() {
  int* value;
  cudaMemPool_t pool;
  cudaMemAccessFlags flags;
  cudaMemLocation first = kFirst;
  CUDA(cudaDeviceGetDefaultMemPool(&pool, 1));
  CUDA(cudaMallocFromPoolAsync(&value, sizeof *value, pool, nullptr));
  CUDA(cudaMemPoolGetAccess(&flags, pool, &first));
  MUST(flags == cudaMemAccessFlagsProtNone);
  CUDA(cudaMemPoolSetAccess(pool, &kOpenToFirst, 1));
  UseAndFree(value);
}

void TestGraphMemory() {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  cudaMemAllocNodeParams request{{cudaMemAllocationTypePinned, {}, kSecond}, &kOpenToFirst, 1, 4};
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &request));
  CUDA(cudaGraphInstantiate(&executable, graph));
  CUDA(cudaGraphLaunch(executable, nullptr));
  UseAndFree(static_cast<int*>(request.dptr));
  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaGraphDestroy(graph));
}

void TestAdvice() {
  int *managed, devices[2];
  CUDA(cudaMallocManaged(&managed, 4));
  CUDA(cudaMemAdvise(managed, 4, cudaMemAdviseSetAccessedBy, kSecond));
  CUDA(cudaMemRangeGetAttribute(devices, 8, cudaMemRangeAttributeAccessedBy, managed, 4));
  MUST(devices[0] == 1 && devices[1] == cudaInvalidDeviceId);
  CUDA(cudaMemPrefetchAsync(managed, 4, kSecond, 0));
  CUDA(cudaMemRangeGetAttribute(devices, 4, cudaMemRangeAttributeLastPrefetchLocation, managed, 4));
  MUST(devices[0] == 1);
  CUDA(cudaFree(managed));
}

int main() {
  TestPool();
  TestGraphMemory();
  TestAdvice();
  puts("ok");
}
