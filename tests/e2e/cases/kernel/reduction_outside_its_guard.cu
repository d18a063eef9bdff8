// The mask names the lanes that have data, but all lanes make the call.
// nvcc: -arch=sm_80
// says: a thread calls a warp-wide reduction with a mask that leaves it out
#include <cstdio>

__global__ void Sum(int* out, int n) {
  const unsigned mask = __ballot_sync(~0u, threadIdx.x < n);
#ifdef FIXED
  if (threadIdx.x >= n) return;
#endif
  const int sum = __reduce_add_sync(mask, threadIdx.x);  // expect: barrier-divergence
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
