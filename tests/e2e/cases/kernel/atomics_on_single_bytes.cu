// libcu++ updates a byte through the word around it, which may be partly unwritten or outside the array.
// toolkit: 13
#include <cuda/atomic>

#include "../gpu/parts/must.h"

using Byte = cuda::atomic_ref<unsigned char, cuda::thread_scope_device>;
constexpr int kBins = 7;

__global__ void reset(unsigned char* counts) { Byte(counts[threadIdx.x]).store(0); }

__global__ void count(unsigned char* counts) {
  __shared__ unsigned char own[kBins];
  if (threadIdx.x < kBins) own[threadIdx.x] = 0;
  __syncthreads();
  Byte(own[threadIdx.x % kBins]).fetch_add(1);
  __syncthreads();
  if (threadIdx.x < kBins) Byte(counts[threadIdx.x]).fetch_add(Byte(own[threadIdx.x]).load());
}

__global__ void countWords(unsigned char* counts, int word) {
  atomicAdd(reinterpret_cast<int*>(counts) + word, 0);  // expect: out-of-bounds
}

int main() {
  unsigned char *d_counts, counts[kBins];
  CUDA(cudaMalloc(&d_counts, kBins));
  reset<<<1, kBins>>>(d_counts);
  count<<<3, 10 * kBins>>>(d_counts);
#ifndef FIXED
  countWords<<<1, 1>>>(d_counts, 1);
#endif
  CUDA(cudaMemcpy(counts, d_counts, kBins, cudaMemcpyDeviceToHost));
  for (const unsigned char each : counts) MUST(each == 30);
  CUDA(cudaFree(d_counts));
  puts("ok");
}
