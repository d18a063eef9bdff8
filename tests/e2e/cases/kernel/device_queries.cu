// Correct: a kernel sizes its child's grid by what the device says of itself.
// nvcc: -rdc=true
// not on the fake GPU: it does not describe itself to kernels
#include <cstdio>

__global__ void Child(int* blocks) { atomicAdd(blocks, threadIdx.x == 0); }

__global__ void Parent(int* blocks) {
  int multiprocessors = 0, resident = 0;
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, Child, 512, 0);
  Child<<<multiprocessors * resident, 512>>>(blocks);
}

int main() {
  int *blocks, multiprocessors, resident;
  cudaMallocManaged(&blocks, sizeof(int));
  *blocks = 0;
  Parent<<<1, 1>>>(blocks);
  cudaDeviceSynchronize();
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, Child, 512, 0);
  puts(*blocks == multiprocessors * resident ? "ok" : "wrong");
  cudaFree(blocks);
}
