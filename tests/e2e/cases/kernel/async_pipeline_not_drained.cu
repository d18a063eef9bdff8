// A pipeline of three stages stops committing at the end, so its wait no longer covers the last
// tiles. Their stages still hold earlier ones.
// nvcc: -arch=sm_80
// says: has committed 1 newer group since
// says: __pipeline_wait_prior(1)
#include <cuda_pipeline.h>

#include <cstdio>

constexpr int kThreads = 64, kStages = 3, kTiles = 7;

__global__ void SumMirrored(const int* in, int* out) {
  __shared__ int stages[kStages][kThreads];
  const int t = threadIdx.x;
  const auto fetch = [&](int tile) {
    if (tile < kTiles)
      __pipeline_memcpy_async(&stages[tile % kStages][t], &in[tile * kThreads + t], sizeof(int));
#ifndef FIXED
    if (tile >= kTiles) return;
#endif
    __pipeline_commit();
  };
  for (int tile = 0; tile < kStages - 1; tile++) fetch(tile);
  int sum = 0;
  for (int tile = 0; tile < kTiles; tile++) {
    fetch(tile + kStages - 1);
    __pipeline_wait_prior(kStages - 1);
    __syncthreads();
    sum += stages[tile % kStages][kThreads - 1 - t];  // expect: data-race
    __syncthreads();
  }
  out[t] = sum;
}

int main() {
  int *in, *out;
  cudaMallocManaged(&in, kTiles * kThreads * sizeof(int));
  cudaMallocManaged(&out, kThreads * sizeof(int));
  for (int i = 0; i < kTiles * kThreads; i++) in[i] = i;
  SumMirrored<<<1, kThreads>>>(in, out);
  bool good = cudaDeviceSynchronize() == cudaSuccess;
  for (int t = 0; t < kThreads; t++) good &= out[t] == kTiles * (kThreads - 1 - t) + kThreads * kTiles * (kTiles - 1) / 2;
  cudaFree(in);
  cudaFree(out);
  puts(good ? "ok" : "wrong");
}
