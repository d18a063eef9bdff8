// The kernel is allowed more shared memory on GPU 0 only.
// cards: 2
// says: do that while GPU 1 is current
#include <cstdio>

constexpr int kBytes = 64 << 10;

__global__ void work() {}

int main() {
#ifdef FIXED
  cudaSetDevice(1);
#endif
  cudaFuncSetAttribute(work, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes);
  cudaSetDevice(1);
  work<<<1, 1, kBytes>>>();  // expect: invalid-launch
  if (cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess) puts("ok");
}
