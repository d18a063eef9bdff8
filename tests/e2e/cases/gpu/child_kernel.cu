// A kernel that is launched from the device is checked too.
// nvcc: -rdc=true
// never says: without inner checks
#include "parts/must.h"

__global__ void child(int* values) {
  values[threadIdx.x] = threadIdx.x;  // expect: out-of-bounds
}
__global__ void parent(int* values, int n) { child<<<1, n>>>(values); }

int main() {
  int values[40], *d_values;
  CUDA(cudaMalloc(&d_values, sizeof values));
#ifdef FIXED
  parent<<<1, 1>>>(d_values, 40);
#else
  parent<<<1, 1>>>(d_values, 41);
#endif
  CUDA(cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost));
  CUDA(cudaFree(d_values));
  MUST(values[39] == 39);
  puts("ok");
}
