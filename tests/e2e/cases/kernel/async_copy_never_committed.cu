// A thread waits for its own copy, but has not committed it.
// nvcc: -arch=sm_80
// says: The copy was started by the same thread.
// says: __pipeline_commit() and __pipeline_wait_prior(0)
#include <cuda_pipeline.h>

#include <cstdio>

constexpr int kThreads = 64;

__global__ void Mirror(const int* in, int* out) {
  __shared__ int tile[kThreads];
  const int t = threadIdx.x;
  __pipeline_memcpy_async(&tile[t], &in[t], sizeof(int));
#ifdef FIXED
  __pipeline_commit();
#endif
  __pipeline_wait_prior(0);
  out[kThreads - 1 - t] = tile[t];  // expect: data-race
}

int main() {
  int *in, *out;
  cudaMallocManaged(&in, kThreads * sizeof(int));
  cudaMallocManaged(&out, kThreads * sizeof(int));
  for (int i = 0; i < kThreads; i++) in[i] = i;
  Mirror<<<1, kThreads>>>(in, out);
  bool good = cudaDeviceSynchronize() == cudaSuccess;
  for (int t = 0; t < kThreads; t++) good &= out[t] == kThreads - 1 - t;
  cudaFree(in);
  cudaFree(out);
  puts(good ? "ok" : "wrong");
}
