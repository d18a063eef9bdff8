// The threads arrive at the barrier of a bulk copy, but then wait at __syncthreads() instead.
// nvcc: -arch=sm_90
// says: The copy reports to a barrier
#include <cstdio>
#include <cuda/barrier>

constexpr int kThreads = 64;

__global__ void Mirror(const int* in, int* out) {
  __shared__ alignas(16) int tile[kThreads];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const int t = threadIdx.x;
  if (t == 0) init(&barrier, kThreads);
  __syncthreads();
  if (t == 0) cuda::memcpy_async(tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
  [[maybe_unused]] auto token = barrier.arrive();
#ifdef FIXED
  barrier.wait(std::move(token));
#else
  __syncthreads();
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
