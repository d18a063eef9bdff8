// The reset of a GPU ends the access that others had to it.
// cards: 2
#include <cstdio>

__global__ void set(int* value) { *value = 7; }

int main() {
  int *value, result = 0;
  cudaDeviceEnablePeerAccess(1, 0);
  cudaSetDevice(1);
  cudaDeviceReset();
  cudaMalloc(&value, sizeof result);
  cudaSetDevice(0);
#ifdef FIXED
  cudaDeviceEnablePeerAccess(1, 0);
#endif
  set<<<1, 1>>>(value);  // expect: wrong-device
  cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(value);
  if (result == 7) puts("ok");
}
