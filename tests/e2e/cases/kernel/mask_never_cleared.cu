// Atomics set the bits of a fresh mask, but nothing clears the others.
// devices: cpu
#include "../gpu/parts/must.h"

constexpr int kItems = 77, kWords = (kItems + 31) / 32;

__global__ void mark(unsigned* mask) {
  unsigned* word = &mask[threadIdx.x / 32];
  const unsigned bit = 1u << threadIdx.x % 32;
  if (threadIdx.x % 3 == 0) atomicOr(word, bit);  // expect: uninitialized-read
#ifdef FIXED
  else atomicAnd(word, ~bit);
#endif
}

__global__ void count(const unsigned* mask, int stride, int* total) {
  const int item = threadIdx.x * stride;
  if (item < kItems && (mask[item / 32] >> item % 32 & 1) != 0) atomicAdd(total, 1);
}

int main() {
  unsigned *d_mask, mask[kWords];
  int *d_total, total;
  CUDA(cudaMalloc(&d_mask, sizeof mask));
  CUDA(cudaMalloc(&d_total, sizeof total));
  CUDA(cudaMemset(d_total, 0, sizeof total));
  mark<<<1, kItems>>>(d_mask);
  count<<<1, kItems>>>(d_mask, 3, d_total);  // only bits that were set
  CUDA(cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost));
  CUDA(cudaMemcpy(mask, d_mask, sizeof mask, cudaMemcpyDeviceToHost));
  MUST(total == (kItems + 2) / 3 && (mask[0] & 9) == 9);
  CUDA(cudaFree(d_mask));
  CUDA(cudaFree(d_total));
  puts("ok");
}
