// Driver functions from cuGetProcAddress are checked, and their memory has bounds in kernels.
// devices: gpu
#include <cuda.h>
#include <dlfcn.h>

#include "parts/must.h"

__global__ void fill(int* values) { values[threadIdx.x] = 4; }

template <typename Function>
Function* Find(const char* name) {
  using Getter = CUresult(const char*, void**, int, cuuint64_t);
  void* address = nullptr;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  MUST(reinterpret_cast<Getter*>(dlsym(driver, "cuGetProcAddress"))(name, &address, 11080, 0) == 0);
  return reinterpret_cast<Function*>(address);
}

int main() {
  CUDA(cudaFree(nullptr));
  CUdeviceptr memory;
  int values[40];
  MUST(Find<decltype(cuMemAlloc)>("cuMemAlloc")(&memory, 32 * sizeof(int)) == 0);
  fill<<<1, 32>>>(reinterpret_cast<int*>(memory));
  auto* download = Find<decltype(cuMemcpyDtoH)>("cuMemcpyDtoH");
#ifndef FIXED
  download(values, memory, sizeof values);  // expect: out-of-bounds
#endif
  MUST(download(values, memory, 32 * sizeof(int)) == 0 && values[31] == 4);
  MUST(Find<decltype(cuMemFree)>("cuMemFree")(memory) == 0);
  puts("ok");
}
