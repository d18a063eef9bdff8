// Threads past the end of the data have returned, so the sum takes in lanes that are not there.
// says: a shuffle involves a lane that does not take part
#include <cstdio>

__global__ void Sum(int* out, int n) {
#ifndef FIXED
  if (threadIdx.x >= n) return;
#endif
  int sum = threadIdx.x < n ? threadIdx.x : 0;
  for (int distance = 16; distance; distance /= 2)
    sum += __shfl_down_sync(~0u, sum, distance);  // expect: barrier-divergence warning
  if (threadIdx.x == 0) *out = sum;
}

int main() {
  int *d_out, sum = 0;
  cudaMalloc(&d_out, sizeof sum);
  Sum<<<1, 32>>>(d_out, 20);
  cudaMemcpy(&sum, d_out, sizeof sum, cudaMemcpyDeviceToHost);
  cudaFree(d_out);
  puts(sum == 190 ? "ok" : "wrong");
}
