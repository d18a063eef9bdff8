// Two contexts stand in for two GPUs. Each has a variable of its own, and memory that is freed
// while the other is current is still held back.
// devices: gpu
#include <cuda.h>
#include <dlfcn.h>

#include "parts/must.h"

__device__ int mark;
__global__ void fill(int* values) { values[threadIdx.x] = mark; }  // expect: use-after-free

template <typename... Arguments>
int Driver(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

int main() {
  CUcontext contexts[2];
  int* values[2];
  CUDA(cudaFree(nullptr));
  MUST(Driver("cuCtxGetCurrent", &contexts[0]) == 0);
  MUST(Driver("cuCtxCreate_v2", &contexts[1], 0, 0) == 0);
  const auto use = [&](int i) { MUST(Driver("cuCtxSetCurrent", contexts[i]) == 0); };
  for (int i : {0, 1}) {
    use(i);
    CUDA(cudaMalloc(&values[i], 32 * sizeof(int)));
    CUDA(cudaMemcpyToSymbol(mark, &i, sizeof i));
    fill<<<1, 32>>>(values[i]);
  }
  for (int i : {0, 1}) {
    use(i);
    int last = -1, its_mark = -1;
    CUDA(cudaMemcpy(&last, values[i] + 31, sizeof last, cudaMemcpyDeviceToHost));
    CUDA(cudaMemcpyFromSymbol(&its_mark, mark, sizeof its_mark));
    MUST(last == i && its_mark == i);
  }
  for (int* each : values) CUDA(cudaFree(each));
  use(0);
#ifndef FIXED
  fill<<<1, 32>>>(values[0]);
#endif
  MUST(Driver("cuCtxDestroy_v2", contexts[1]) == 0);
  CUDA(cudaDeviceSynchronize());
  puts("ok");
}
