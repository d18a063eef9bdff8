// The host reads the last result of a large grid after a loop of launches, and before any wait.
#include <cstdio>
__global__ void add(int n, const float *x, float *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += x[i];
}
int main() {
  const int n = (1 << 18) + 100;
  float *x, *y;
  cudaMallocManaged(&x, n * sizeof(float));
  cudaMallocManaged(&y, n * sizeof(float));
  for (int i = 0; i < n; i++) x[i] = y[i] = 1;
  for (int round = 0; round < 12; round++) add<<<(n + 255) / 256, 256>>>(n, x, y);
#ifdef FIXED
  cudaDeviceSynchronize();
#endif
  const float last = y[n - 1];  // expect: missing-sync
  cudaFree(x);
  cudaFree(y);
  puts(last == 13 ? "ok" : "wrong");
}
