// cp.async pads a ragged row with zeros, but is told of one element too many.
// nvcc: -arch=sm_80
#include <cuda_pipeline.h>

#include <cstdio>

constexpr int kThreads = 32, kCount = 70;

__global__ void SumFours(const int* in, int count, int* out) {
  __shared__ int4 tile[kThreads], first[kThreads];
  const int t = threadIdx.x, bytes = sizeof(int) * max(0, min(4, count - 4 * t));
  const unsigned to = __cvta_generic_to_shared(&tile[t]);
  const int* from = in + 4 * t;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes));  // expect: out-of-bounds
  __pipeline_memcpy_async(&first[t], in + kCount - 2, sizeof(int4), 2 * sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[t] = tile[t].x + tile[t].y + tile[t].z + tile[t].w + first[t].y + first[t].z;
}

int main() {
  int values[kCount], sums[kThreads], *in, *out;
  for (int& value : values) value = 1;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, sizeof sums);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
#ifdef FIXED
  SumFours<<<1, kThreads>>>(in, kCount, out);
#else
  SumFours<<<1, kThreads>>>(in, kCount + 1, out);
#endif
  cudaMemcpy(sums, out, sizeof sums, cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);
  puts(sums[16] == 5 && sums[17] == 3 && sums[18] == 1 ? "ok" : "wrong");
}
