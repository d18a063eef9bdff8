// A sum that lives in a register starts with whatever that holds.
// says: a kernel uses a local variable or array that was never written
#include <cstdio>

__global__ void SumUpTo(int n, float* out) {
#ifdef FIXED
  float sum = 0;
#else
  float sum;
#endif
  for (int i = 0; i < n; i++)
    sum += i * threadIdx.x;  // expect: uninitialized-read
  out[threadIdx.x] = sum;
}

int main() {
  float sums[40], *d_sums;
  cudaMalloc(&d_sums, sizeof sums);
  SumUpTo<<<1, 40>>>(10, d_sums);
  cudaMemcpy(sums, d_sums, sizeof sums, cudaMemcpyDeviceToHost);
  cudaFree(d_sums);
  puts(sums[39] == 45 * 39 ? "ok" : "wrong");
}
