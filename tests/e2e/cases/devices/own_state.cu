// What each card of the CPU device has for itself, and what they share.
// cards: 2
// devices: cpu
// nvcc: -rdc=true
#include <cstring>

#include "../gpu/parts/must.h"

__device__ int own = 1;
__managed__ int common = 10;
__managed__ int seen[2];

__global__ void touch() {
  common += ++own;
  cudaGetDevice(&seen[0]);
  cudaGetDeviceCount(&seen[1]);
}
__global__ void allocate(size_t bytes) {
  void* block = malloc(bytes);
  seen[0] = block != nullptr;
  free(block);
}
__global__ void await(volatile int* flag) {
  while (*flag == 0) {
  }
}

void TestIdentity() {
  cudaDeviceProp properties[2];
  for (int device : {0, 1}) {
    char id[32];
    int found;
    CUDA(cudaGetDeviceProperties(&properties[device], device));
    CUDA(cudaDeviceGetPCIBusId(id, sizeof id, device));
    CUDA(cudaDeviceGetByPCIBusId(&found, id));
    MUST(found == device);
  }
  MUST(properties[0].pciBusID != properties[1].pciBusID);
  MUST(memcmp(&properties[0].uuid, &properties[1].uuid, sizeof(cudaUUID_t)) != 0);
}

void TestMemory() {
  void* blocks[3];
  size_t before, after, total;
  CUDA(cudaSetDevice(0));
  CUDA(cudaMemGetInfo(&before, &total));
  CUDA(cudaSetDevice(1));
  CUDA(cudaMalloc(&blocks[1], total / 2));
  MUST(cudaMalloc(&blocks[2], total / 2) == cudaErrorMemoryAllocation);
  MUST(cudaGetLastError() == cudaErrorMemoryAllocation);
  CUDA(cudaSetDevice(0));
  CUDA(cudaMemGetInfo(&after, &total));
  MUST(after == before);
  cudaPointerAttributes attributes;
  CUDA(cudaPointerGetAttributes(&attributes, blocks[1]));
  MUST(attributes.device == 1);
  CUDA(cudaFree(blocks[1]));
}

int OwnOf(int device) {
  int value;
  CUDA(cudaSetDevice(device));
  CUDA(cudaMemcpyFromSymbol(&value, own, sizeof value));
  return value;
}

void TestVariables() {
  for (int device : {0, 1, 1}) {
    CUDA(cudaSetDevice(device));
    touch<<<1, 1>>>();
    CUDA(cudaDeviceSynchronize());
    MUST(seen[0] == device && seen[1] == 2);
  }
  MUST(common == 17 && OwnOf(0) == 2 && OwnOf(1) == 3);
}

void TestSettings() {
  CUDA(cudaSetDevice(1));
  CUDA(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
  CUDA(cudaFuncSetAttribute(touch, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  for (int device : {0, 1}) {
    cudaFuncAttributes attributes;
    CUDA(cudaSetDevice(device));
    allocate<<<1, 1>>>(32 << 20);
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaFuncGetAttributes(&attributes, touch));
    MUST(seen[0] == device && (attributes.maxDynamicSharedSizeBytes == 100000) == device);
  }
}

void TestPeers() {
  int value;
  CUDA(cudaSetDevice(0));
  CUDA(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 1));
  MUST(value == 1 && cudaDeviceDisablePeerAccess(1) == cudaErrorPeerAccessNotEnabled);
  CUDA(cudaDeviceEnablePeerAccess(1, 0));
  MUST(cudaDeviceEnablePeerAccess(1, 0) == cudaErrorPeerAccessAlreadyEnabled);
  CUDA(cudaDeviceDisablePeerAccess(1));
}

// A card that is held up keeps no other from waiting, freeing or being reset.
void TestIndependence() {
  int *flag, *block;
  CUDA(cudaSetDevice(0));
  CUDA(cudaMallocHost(&flag, sizeof *flag));
  *flag = 0;
  await<<<1, 1>>>(flag);
  CUDA(cudaSetDevice(1));
  CUDA(cudaMalloc(&block, sizeof *block));
  CUDA(cudaMemset(block, 0, sizeof *block));
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaFree(block));
  CUDA(cudaDeviceReset());
  *flag = 1;
  MUST(OwnOf(1) == 1 && OwnOf(0) == 2 && common == 17);
  CUDA(cudaFreeHost(flag));
}

int main() {
  TestIdentity();
  TestMemory();
  TestVariables();
  TestSettings();
  TestPeers();
  TestIndependence();
  puts("ok");
}
