// A cuda::pipeline waits for the older of two stages, and the block reads the newer.
// nvcc: -arch=sm_80
// says: The copy reports to a barrier
#include <cooperative_groups.h>

#include <cstdio>
#include <cuda/pipeline>

constexpr int kThreads = 64, kTiles = 4;

__global__ void SumMirrored(const int* in, int* out) {
  __shared__ int stages[2][kThreads];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const auto block = cooperative_groups::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  int sum = 0;
  for (int tile = 0, next = 0; tile < kTiles; tile++) {
    for (; next < min(tile + 2, kTiles); next++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[next % 2], in + next * kThreads, sizeof stages[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    block.sync();
#ifdef FIXED
    const int stage = tile % 2;
#else
    const int stage = (next - 1) % 2;
#endif
    sum += stages[stage][kThreads - 1 - threadIdx.x];  // expect: data-race
    pipeline.consumer_release();
  }
  out[threadIdx.x] = sum;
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
