// Each thread waits for its copy only after the barrier, and then reads what another one copied.
// nvcc: -arch=sm_80
// says: a thread reads shared memory before an asynchronous copy into it has finished
// says: async_copy_wait_after_barrier.cu:14
#include <cuda_pipeline.h>

#include <cstdio>

constexpr int kThreads = 64;

__global__ void Mirror(const int* in, int* out) {
  __shared__ int tile[kThreads];
  const int t = threadIdx.x;
  __pipeline_memcpy_async(&tile[t], &in[t], sizeof(int));
  __pipeline_commit();
#ifdef FIXED
  __pipeline_wait_prior(0);
  __syncthreads();
#else
  __syncthreads();
  __pipeline_wait_prior(0);
#endif
  out[t] = tile[kThreads - 1 - t];  // expect: data-race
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
