// Two streams each upload a factor to the one __constant__ variable before their kernel.
#include <cstdio>
__constant__ int factor;
__global__ void scale(int *v) { v[threadIdx.x] = factor * threadIdx.x; }
int main() {
  const int n = 32, factors[] = {2, 3};
  int *d_v, v[2 * n];
  cudaStream_t streams[2];
  for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
  cudaMalloc(&d_v, sizeof v);
  for (int i = 0; i < 2; i++) {
    const cudaMemcpyKind kind = cudaMemcpyHostToDevice;
    cudaMemcpyToSymbolAsync(factor, &factors[i], 4, 0, kind, streams[i]);  // expect: stream-race
    scale<<<1, n, 0, streams[i]>>>(d_v + i * n);
#ifdef FIXED
    cudaStreamSynchronize(streams[i]);
#endif
  }
  cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost);
  cudaFree(d_v);
  puts(v[1] == 2 && v[n + 1] == 3 ? "ok" : "wrong");
}
