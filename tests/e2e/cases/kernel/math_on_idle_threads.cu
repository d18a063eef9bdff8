// Idle threads pass unwritten shared memory through math functions, which branch on it. That is
// harmless until their results are used.
#include <cmath>

#include "../gpu/parts/must.h"

constexpr int kThreads = 64, kUsed = 40;

template <typename T>
__host__ __device__ T mix(T x) {
  return sin(x) + cos(x * 1e7f + 1e6f) + tan(x) + pow(x, T(1.5)) + log(x + 1) + exp(x) + atan2(x, x + 1) +
         fmod(x + 100, T(7)) + erf(x) + lgamma(x + 1) + tanh(x) + cbrt(x);
}

template <typename T>
__global__ void apply(const T* in, T* out, int stored) {
  __shared__ T tile[kThreads], results[kThreads];
  if (threadIdx.x < kUsed) tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  results[threadIdx.x] = mix(tile[threadIdx.x]);  // expect: uninitialized-read
  __syncthreads();
  out[threadIdx.x] = results[threadIdx.x % stored];
}

template <typename T>
void run(int stored) {
  T in[kUsed] = {}, out[kThreads], *d_in, *d_out;
  CUDA(cudaMalloc(&d_in, sizeof in));
  CUDA(cudaMalloc(&d_out, sizeof out));
  CUDA(cudaMemcpy(d_in, in, sizeof in, cudaMemcpyHostToDevice));
  apply<<<1, kThreads>>>(d_in, d_out, stored);
  CUDA(cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost));
  MUST(fabs(out[0] - mix(in[0])) < 1e-3);
  CUDA(cudaFree(d_in));
  CUDA(cudaFree(d_out));
}

int main() {
  run<float>(kUsed);
  run<double>(kUsed);
#ifndef FIXED
  run<float>(kThreads);
#endif
  puts("ok");
}
