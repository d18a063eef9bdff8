// An overrun from one marked block into the next, through a pointer that the kernel loads.
// says: and 5 other threads
#include <cudacheck/pool.h>

#include "parts/must.h"

__global__ void clear(int** blocks) {
  blocks[0][threadIdx.x] = 0;  // expect: out-of-bounds
}

int main() {
  int *arena, **d_blocks;
  CUDA(cudaMalloc(&arena, 4096));
  CUDA(cudaMalloc(&d_blocks, 2 * sizeof(int*)));
  int* blocks[] = {arena + 64, arena + 90};
  for (int* block : blocks) cudacheck_pool_alloc(block, 26 * sizeof(int));
  CUDA(cudaMemcpy(d_blocks, blocks, sizeof blocks, cudaMemcpyHostToDevice));
#ifdef FIXED
  clear<<<1, 26>>>(d_blocks);
#else
  clear<<<1, 32>>>(d_blocks);
#endif
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaFree(d_blocks));
  CUDA(cudaFree(arena));
  puts("ok");
}
