// An offset in bytes is added to a float pointer, which then points far behind its allocation.
#include "../gpu/parts/must.h"

__global__ void clear(float* values) { values[threadIdx.x] = 0; }  // expect: out-of-bounds

int main() {
  constexpr int n = 32768;
  float* d_values;
  CUDA(cudaMalloc(&d_values, n * sizeof(float)));
#ifdef FIXED
  clear<<<1, 32>>>(d_values + n / 2);
#else
  clear<<<1, 32>>>(d_values + n / 2 * sizeof(float));
#endif
  cudaFree(d_values);
  puts("ok");
}
