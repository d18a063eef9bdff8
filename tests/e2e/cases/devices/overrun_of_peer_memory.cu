// With peer access, another GPU's memory has its bounds like any other.
// cards: 2
// says: 128-byte device allocation on GPU 1
#include <cstdio>

__global__ void clear(int* values) {
  values[threadIdx.x] = 0;  // expect: out-of-bounds
}

int main() {
  int* values;
  cudaSetDevice(1);
  cudaMalloc(&values, 32 * sizeof(int));
  cudaSetDevice(0);
  cudaDeviceEnablePeerAccess(1, 0);
#ifdef FIXED
  clear<<<1, 32>>>(values);
#else
  clear<<<1, 33>>>(values);
#endif
  if (cudaDeviceSynchronize() == cudaSuccess) puts("ok");
  cudaFree(values);
}
