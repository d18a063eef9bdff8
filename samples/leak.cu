// A helper allocates its result on every call, and never frees it.
// Build with -DFIXED for the corrected program.
// says: 10 allocations made here were not freed
#include <cstdio>

__global__ void add(int* total, int amount) { atomicAdd(total, amount); }

int times32(int amount) {
  int total = 0, *d_total;
  cudaMalloc(&d_total, sizeof total);  // expect: leak
  cudaMemset(d_total, 0, sizeof total);
  add<<<1, 32>>>(d_total, amount);
  cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost);
#ifdef FIXED
  cudaFree(d_total);
#endif
  return total;
}

int main() {
  int sum = 0;
  for (int i = 0; i < 10; i++) sum += times32(i);
  puts(sum == 45 * 32 ? "ok" : "wrong");
}
