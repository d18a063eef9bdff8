// Correct: tiles arrive in shared memory by cp.async, and an mbarrier tells when.
// nvcc: -arch=compute_80
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>

#include <cstdio>


constexpr int kThreads = 96, kTiles = 3;

__global__ void SumMirrored(const int* in, int* out) {
  __shared__ int tile[kThreads];
  __shared__ __mbarrier_t barrier;
  const int t = threadIdx.x;
  if (t == 0) __mbarrier_init(&barrier, kThreads);
  __syncthreads();
  const auto meet = [&] {
    const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) continue;
  };
  int sum = 0;
  for (int i = 0; i < kTiles; i++) {
    __pipeline_memcpy_async(&tile[t], &in[i * kThreads + t], sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    meet();
    sum += tile[kThreads - 1 - t];
    meet();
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
  for (int t = 0; t < kThreads; t++) good &= out[t] == 3 * (2 * kThreads - 1 - t);
  cudaFree(in);
  cudaFree(out);
  puts(good ? "ok" : "wrong");
}
