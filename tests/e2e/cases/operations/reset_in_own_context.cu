// While a context of the program's own is current, cudaDeviceReset leaves all memory alone.
// devices: gpu
#include <cuda.h>
#include <dlfcn.h>

#include "../gpu/parts/must.h"

__device__ int step = 1;
__global__ void count(int* value) { *value += step; }

template <typename... Arguments>
int Driver(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

int main() {
  CUcontext primary, own;
  int *d_value, value = 0;
  CUDA(cudaMalloc(&d_value, sizeof value));
  CUDA(cudaMemset(d_value, 0, sizeof value));
  count<<<1, 1>>>(d_value);
  CUDA(cudaDeviceSynchronize());
  MUST(Driver("cuCtxGetCurrent", &primary) == 0);
  MUST(Driver("cuCtxCreate_v2", &own, 0, 0) == 0);
  CUDA(cudaDeviceReset());
  MUST(Driver("cuCtxSetCurrent", primary) == 0);
  count<<<1, 1>>>(d_value);
  CUDA(cudaMemcpy(&value, d_value, sizeof value, cudaMemcpyDeviceToHost));
  CUDA(cudaFree(d_value));
  MUST(value == 2);
  puts("ok");
}
