// Thrust's set operations read one key past their data in shared memory, compare it and discard the result.
// not on the fake GPU: it lacks cudaFuncGetAttributes
#include <thrust/execution_policy.h>
#include <thrust/set_operations.h>

#include "../gpu/parts/must.h"

int main() {
  constexpr int n = 9973;
  static short keys[n];
  for (int i = 0; i < n; ++i) keys[i] = i / 100;
  short *d_keys, *d_common;
  CUDA(cudaMalloc(&d_keys, sizeof keys));
  CUDA(cudaMalloc(&d_common, sizeof keys));
  CUDA(cudaMemcpy(d_keys, keys, sizeof keys, cudaMemcpyHostToDevice));
  for (const int size : {1, 7, 1001, n}) {
    MUST(thrust::set_intersection(thrust::device, d_keys, d_keys + size, d_keys, d_keys + n, d_common) ==
         d_common + size);
  }
  CUDA(cudaFree(d_keys));
  CUDA(cudaFree(d_common));
  puts("ok");
}
