// Two streams share one buffer element by element. The second starts at the wrong parity.
// says: Both touch bytes 8 to 11 of
#include <cstdio>
__global__ void every_other(int *v, int first, int n) {
  const int i = first + 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) v[i] = first;
}
int main() {
  const int n = 1 << 18;
  int *d_v, ends[2];
  cudaStream_t even, odd;
  cudaStreamCreate(&even);
  cudaStreamCreate(&odd);
  cudaMalloc(&d_v, n * sizeof(int));
#ifdef FIXED
  const int second = 1;
#else
  const int second = 2;
#endif
  every_other<<<n / 512, 256, 0, even>>>(d_v, 0, n);
  every_other<<<n / 512, 256, 0, odd>>>(d_v, second, n);  // expect: stream-race
  cudaMemcpy(ends, d_v + n - 2, sizeof ends, cudaMemcpyDeviceToHost);
  cudaFree(d_v);
  cudaStreamDestroy(even);
  cudaStreamDestroy(odd);
  puts(ends[0] == 0 && ends[1] == 1 ? "ok" : "wrong");
}
