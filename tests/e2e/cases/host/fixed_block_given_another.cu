// A kernel fixes its block with __block_size__, and a launch asks for another.
// nvcc: -arch=sm_90
// toolkit: 13
// not on the fake GPU: it does not hold a launch to the kernel's shape
// says: fixes its block at
#include <cstdio>

__global__ void __block_size__((32, 4, 1)) Count(int* total) { atomicAdd(total, blockDim.y); }

// With a second size, the grid counts clusters.
__global__ void __block_size__((128, 1, 1), (2, 1, 1)) CountInClusters(int* total) {
  atomicAdd(total, gridDim.x);
}

int main() {
  int* totals;
  cudaMallocManaged(&totals, 2 * sizeof(int));
  totals[0] = totals[1] = 0;
#ifdef FIXED
  Count<<<3, 1>>>(&totals[0]);
#else
  Count<<<3, 64>>>(&totals[0]);  // expect: invalid-launch
#endif
  CountInClusters<<<3, 1>>>(&totals[1]);
  cudaDeviceSynchronize();
  puts(totals[0] == 3 * 128 * 4 && totals[1] == 6 * 128 * 6 ? "ok" : "wrong");
  cudaFree(totals);
}
