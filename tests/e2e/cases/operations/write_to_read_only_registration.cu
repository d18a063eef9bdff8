// A kernel writes host memory that was registered for reading alone.
// devices: cpu
// says: registered read-only
// not on the fake GPU: it knows no read-only registration
#include "../gpu/parts/must.h"

alignas(4096) int table[1024];

__global__ void clear(int* values) { values[threadIdx.x] = 0; }  // expect: kernel-abort

int main() {
#ifdef FIXED
  CUDA(cudaHostRegister(table, sizeof table, cudaHostRegisterMapped));
#else
  CUDA(cudaHostRegister(table, sizeof table, cudaHostRegisterMapped | cudaHostRegisterReadOnly));
#endif
  clear<<<1, 32>>>(table);
  if (cudaDeviceSynchronize() == cudaSuccess) puts("ok");
  cudaHostUnregister(table);
}
