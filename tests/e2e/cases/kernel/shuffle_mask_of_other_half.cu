// Both halves of a warp sum their own row, and both pass the mask of the lower half.
// says: a thread calls a shuffle with a mask that leaves it out
// says: It is lane 16 of its warp, and that bit is not set in its mask 0x0000ffff.
#include <cstdio>

__global__ void SumRows(int* sums) {
#ifdef FIXED
  const unsigned mask = 0xffffu << (threadIdx.x & 16);
#else
  const unsigned mask = 0xffffu;
#endif
  int sum = threadIdx.x;
  for (int distance = 8; distance; distance /= 2)
    sum += __shfl_down_sync(mask, sum, distance, 16);  // expect: barrier-divergence
  if (threadIdx.x % 16 == 0) sums[threadIdx.x / 16] = sum;
}

int main() {
  int *d_sums, sums[2];
  cudaMalloc(&d_sums, sizeof sums);
  SumRows<<<1, 32>>>(d_sums);
  cudaMemcpy(sums, d_sums, sizeof sums, cudaMemcpyDeviceToHost);
  cudaFree(d_sums);
  puts(sums[0] == 120 && sums[1] == 376 ? "ok" : "wrong");
}
