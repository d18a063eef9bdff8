// The worker lacks two waits for the other stream. Its kernel meets both mistakes, and the one that
// has been reported must not hide the other.
#include <cstdio>
__global__ void combine(const int *first, const int *second, int *out) {
  out[threadIdx.x] = first[threadIdx.x] + second[threadIdx.x];
}
int main() {
  const int n = 64, bytes = n * sizeof(int);
  int *first, *second, *out;
  cudaStream_t setup, worker;
  cudaStreamCreate(&setup);
  cudaStreamCreate(&worker);
  cudaMalloc(&first, bytes);
  cudaMalloc(&second, bytes);
  cudaMalloc(&out, bytes);
  cudaMemsetAsync(first, 0, bytes, setup);
#ifdef FIXED
  cudaStreamSynchronize(setup);
#endif
  cudaMemsetAsync(first, 1, 4, worker);  // expect: stream-race
  cudaMemsetAsync(second, 0, bytes, setup);
#ifdef FIXED
  cudaStreamSynchronize(setup);
#endif
  combine<<<1, n, 0, worker>>>(first, second, out);  // also: stream-race
  puts(cudaDeviceSynchronize() == cudaSuccess ? "ok" : "wrong");
  for (int *buffer : {first, second, out}) cudaFree(buffer);
  cudaStreamDestroy(setup);
  cudaStreamDestroy(worker);
}
