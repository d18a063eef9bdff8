// Launches that just fit still do: registers, shared memory, and a cooperative grid that fills the GPU.
// devices: gpu
// never says: without inner checks
#include <cooperative_groups.h>

#include "parts/must.h"

constexpr int kLive = 48;

__global__ void __launch_bounds__(1024) manyRegisters(float* values, int rounds) {
  float live[kLive];
#pragma unroll
  for (int i = 0; i < kLive; ++i) live[i] = values[i * 1024 + threadIdx.x];
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < kLive; ++i) live[i] += live[(i + 1) % kLive] * values[r % kLive * 1024 + threadIdx.x];
  }
#pragma unroll
  for (int i = 0; i < kLive; ++i) values[i * 1024 + threadIdx.x] = live[i];
}

__global__ void muchShared(int* out, int last) {
  extern __shared__ int pool[];
  pool[last] = 3;
  out[0] = pool[last];
}

__global__ void wholeGrid(int* out) {
  atomicAdd(&out[1], 1);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x + threadIdx.x == 0) out[2] = out[1];
}

int main() {
  int out[3], *d_out;
  float* d_values;
  CUDA(cudaMalloc(&d_out, sizeof out));
  CUDA(cudaMalloc(&d_values, kLive * 1024 * sizeof(float)));
  CUDA(cudaMemset(d_out, 0, sizeof out));
  CUDA(cudaMemset(d_values, 0, kLive * 1024 * sizeof(float)));
  manyRegisters<<<1, 1024>>>(d_values, 3);
  CUDA(cudaGetLastError());

  muchShared<<<1, 1, 1024>>>(d_out, 255);
  CUDA(cudaFuncSetAttribute(muchShared, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  muchShared<<<1, 1, 64 << 10>>>(d_out, (16 << 10) - 1);
  CUDA(cudaGetLastError());

  int processors = 0, blocks_each = 0;
  CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, wholeGrid, 256, 0));
  void* arguments[] = {&d_out};
  CUDA(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(wholeGrid), processors * blocks_each, 256, arguments));
  CUDA(cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost));
  MUST(out[0] == 3 && out[2] == processors * blocks_each * 256);
  CUDA(cudaFree(d_out));
  CUDA(cudaFree(d_values));

  CUDA(cudaDeviceReset());
  CUDA(cudaMalloc(&d_out, sizeof out));
  muchShared<<<1, 1, 1024>>>(d_out, 255);
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaFree(d_out));
  puts("ok");
}
