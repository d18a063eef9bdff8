// An unwritten value reaches the result only through the number of a loop's turns.
// devices: cpu
#include "../gpu/parts/must.h"

__global__ void digits(const unsigned* values, int* turns) {
  int count = 0;
  for (unsigned rest = values[threadIdx.x]; rest > 1; rest /= 3) ++count;  // expect: uninitialized-read
  turns[threadIdx.x] = count;
}

int main() {
  unsigned* d_values;
  int *d_turns, turns[8];
  CUDA(cudaMalloc(&d_values, sizeof turns));
  CUDA(cudaMalloc(&d_turns, sizeof turns));
#ifdef FIXED
  CUDA(cudaMemset(d_values, 1, sizeof turns));
#endif
  digits<<<1, 8>>>(d_values, d_turns);
  CUDA(cudaMemcpy(turns, d_turns, sizeof turns, cudaMemcpyDeviceToHost));
  CUDA(cudaFree(d_values));
  CUDA(cudaFree(d_turns));
  puts("ok");
}
