// Each round makes its own stream, so the first kernel runs before the program has a second one.
// says: give each stream memory of its own
#include <cstdio>
__global__ void fill(float *v, float value) { v[blockIdx.x * blockDim.x + threadIdx.x] = value; }
int main() {
  const int n = 1 << 16;
  float *d_v, last = 0;
  cudaMalloc(&d_v, 2 * n * sizeof(float));
  for (int round = 0; round < 2; round++) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
#ifdef FIXED
    float *part = d_v + round * n;
#else
    float *part = d_v + n;
#endif
    fill<<<n / 128, 128, 0, stream>>>(part, round);  // expect: stream-race
    cudaStreamDestroy(stream);
  }
  cudaMemcpy(&last, d_v + 2 * n - 1, sizeof last, cudaMemcpyDeviceToHost);
  cudaFree(d_v);
  puts(last == 1 ? "ok" : "wrong");
}
