// Checked kernels, unchecked ones and the host must all see the same variables.
// options: skip_kernels=unchecked*
// summary: unchecked launches
#include "parts/must.h"

__device__ int counter = 5;
__device__ int table[8];
__device__ int* into_table = &table[2];
__constant__ int weights[4] = {1, 2, 3, 4};
__managed__ int managed = 7;

__device__ __noinline__ int Next() {
  static int calls = 10;
  return calls++;
}

__global__ void first(int i) {
  static const int primes[] = {2, 3, 5, 7, 11, 13};
  counter += weights[i] + primes[i + 2] + Next();
  into_table[i] = managed++;
  printf("%s %d\n", "sine", static_cast<int>(100 * sinf(1e6f * i)));
}
__global__ void uncheckedSecond() { counter += Next(); }
__global__ void throughAddress(int* begin, const int* end) { begin[0] = end[-5]; }

int main() {
  const int more[4] = {10, 20, 30, 40};
  first<<<1, 1>>>(1);
  uncheckedSecond<<<1, 1>>>();
  CUDA(cudaMemcpyToSymbol(weights, more, sizeof more));
  first<<<1, 1>>>(3);
  int* address = nullptr;
  CUDA(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), table));
  throughAddress<<<1, 1>>>(address, address + 8);
  int total = 0, copy[8];
  CUDA(cudaMemcpyFromSymbol(&total, counter, sizeof total));
  CUDA(cudaMemcpyFromSymbol(copy, table, sizeof copy));
  CUDA(cudaDeviceSynchronize());
  MUST(total == 5 + (2 + 7 + 10) + 11 + (40 + 13 + 12));
  MUST(copy[0] == 7 && copy[3] == 7 && copy[5] == 8 && managed == 9);
  puts("ok");
}
